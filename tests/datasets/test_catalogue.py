import lzma

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from swarmfs.datasets import CATALOGUE, Table, load_dataset
from swarmfs.datasets.bundled import BUNDLED
from swarmfs.datasets.prepared import write_prepared
from swarmfs.selector.folds import read_target


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWARMFS_DATA", str(tmp_path))
    monkeypatch.setenv("SWARMFS_CACHE", str(tmp_path / "cache"))
    return tmp_path


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_set_is_the_catalogued_table(name, folder):
    table = load_dataset(name, download=False)
    CATALOGUE[name].check(table)
    assert (table.name, table.notes) == (name, CATALOGUE[name].traps)
    assert (table.X.dtypes == np.float64).all()


@pytest.mark.parametrize("name", sorted(set(CATALOGUE) - {"khan_83"}))
def test_a_set_equals_its_file_as_pandas_reads_it(name, outside_file):
    path = outside_file(f"{name}.csv.xz")
    table = load_dataset(name, download=False)
    assert CATALOGUE[name].groups == (0 if table.groups is None else table.groups.nunique())
    if table.X.shape[1] < 1000:
        expected = pd.read_csv(path)
        assert table.y.tolist() == expected.pop("class").tolist()
        assert table.groups is None or table.groups.equals(expected.pop("group"))
        pd.testing.assert_frame_equal(table.X, expected.astype(float), rtol=1e-12)


def test_wdbc_is_scikit_learns():
    table, source = load_dataset("WDBC"), load_breast_cancer()
    np.testing.assert_allclose(table.X, source.data, atol=5e-7)
    assert ((table.y == "benign") == source.target).all()


def test_sonar_rounds_halves_to_even():
    exact, rounded = load_dataset("connectionist_bench").X, load_dataset("sonar").X
    assert (exact.iloc[123, 14], rounded.iloc[123, 14]) == (0.5095, 0.51)
    np.testing.assert_allclose(rounded, exact, atol=0.000501, rtol=0)


def test_changing_a_table_does_not_change_the_next():
    first = load_dataset("ionosphere")
    first.X.iloc[0, 0], first.notes[0] = 99, "changed"
    second = load_dataset("ionosphere")
    assert second.X.iloc[0, 0] == 1
    assert "changed" not in second.notes


def test_a_further_file_is_found_at_any_depth(folder):
    (folder / "a" / "b").mkdir(parents=True)
    content = b'x,"y,z",group,class\n1,2.5,7,NA\n3,4,7,None\n'
    (folder / "a" / "b" / "mine.csv.xz").write_bytes(lzma.compress(content))
    table = load_dataset("mine")
    assert table.X.to_dict("list") == {"x": [1, 3], "y,z": [2.5, 4]}
    assert (table.y.tolist(), table.groups.tolist()) == (["NA", "None"], [7, 7])


@pytest.mark.parametrize("content", [lzma.compress(b"x,class\n1,a\n"), b"not xz"])
def test_another_table_under_a_catalogued_name_is_refused(folder, content):
    (folder / "alon.csv.xz").write_bytes(content)
    with pytest.raises(ValueError, match=r"alon\.csv\.xz is not the set 'alon'"):
        load_dataset("alon")


def test_an_unknown_name_gets_the_nearest(folder):
    with pytest.raises(ValueError, match="Did you mean 'sonar'"):
        load_dataset("sonr")


@pytest.mark.parametrize("name", ["alon", "madelon"])
def test_an_absent_set_says_which_file_to_put_where(folder, name):
    with pytest.raises(FileNotFoundError, match=rf"Put {name}\.csv\.xz.*SWARMFS_DATA.*{name}\."):
        load_dataset(name, download=False)


def test_features_and_target_remember_the_groups():
    X, y = pd.DataFrame({"p": [1.0, 2]}), pd.Series([0, 1])
    table = Table(X, y, pd.Series([7, 7], name="who"))
    assert table.X.iloc[::-1].attrs == table.y.attrs == {"groups": "who"}
    assert X.attrs == Table(table.X, table.y).X.attrs == {}


def test_many_numbered_classes_are_not_taken_for_amounts(tmp_path, monkeypatch):
    X, y = pd.DataFrame({"a": np.sin(np.arange(150))}), pd.Series(np.arange(150) % 25)
    write_prepared(Table(X, y), tmp_path / "many.csv.xz")
    monkeypatch.setenv("SWARMFS_DATA", str(tmp_path))
    loaded = load_dataset("many").y
    assert loaded.tolist() == y.tolist()
    assert read_target(loaded)[1]
