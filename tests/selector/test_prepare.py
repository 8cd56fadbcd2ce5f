import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from swarmfs.selector.prepare import Preparer, numeric_view

pytestmark = pytest.mark.filterwarnings("error")
TABLE = pd.DataFrame(
    {"site": ["b", "a", None, "a"], "age": [20, 30, None, 60], "ill": [True, False, True, True]}
)
tables = arrays(float, (6, 3), elements=st.integers(-9, 9).map(float) | st.just(np.nan))


@given(tables, tables, st.sampled_from([("minmax", MinMaxScaler), ("standard", StandardScaler)]))
def test_numbers_are_filled_and_scaled_as_scikit_learn_does_from_training_rows(train, test, scale):
    oracle = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), scale[1]())
    found = Preparer(scale[0]).fit(train).transform(test)
    np.testing.assert_allclose(found, oracle.fit(train).transform(test), atol=1e-12)


def test_text_is_one_hot_in_place_and_a_new_value_is_all_zeros():
    preparer = Preparer().fit(TABLE)
    new = pd.DataFrame(
        {"site": ["b", "z", None], "age": [None, 100, 20], "ill": [True, None, False]}
    )
    assert preparer.source_.tolist() == [0, 0, 1, 2]
    assert preparer.get_feature_names_out().tolist() == ["site=a", "site=b", "age", "ill"]
    assert preparer.transform(new).tolist() == [[0, 1, 0.25, 1], [0, 0, 2, 1], [0, 0, 0, 0]]


@pytest.mark.parametrize("names", [["site"], ["age"], ["site", "ill"]])
def test_a_subset_of_the_table_gives_a_subset_of_the_output(names):
    whole = Preparer().fit(TABLE)
    expected = whole.transform(TABLE)[:, TABLE.columns.isin(names)[whole.source_]]
    np.testing.assert_array_equal(Preparer().fit_transform(TABLE[names]), expected)


def test_every_column_gives_from_1_to_50():
    table = pd.DataFrame({"id": [f"p{i}" for i in range(300)], "empty": None})
    assert np.bincount(Preparer().fit(table).source_).tolist() == [50, 1]


@pytest.mark.parametrize(("cell", "message"), [("old", "now has 'old'"), (np.inf, "has infinite")])
def test_a_bad_new_cell_is_named(cell, message):
    with pytest.raises(ValueError, match=f"'age'.*{message}"):
        Preparer().fit(TABLE).transform(TABLE.assign(age=[1, None, cell, 3]))


def test_the_numeric_view_has_codes_for_text_and_copies_no_numbers():
    expected = [[0, 20, 1], [1, 30, 0], [np.nan, np.nan, 1], [1, 60, 1]]
    np.testing.assert_array_equal(numeric_view(TABLE), expected)
    numbers = np.eye(3)
    assert np.shares_memory(numeric_view(pd.DataFrame(numbers, copy=False)), numbers)
