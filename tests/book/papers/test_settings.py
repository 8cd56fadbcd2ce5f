from dataclasses import asdict
from itertools import pairwise

import pytest

from swarmbook.papers import settings
from swarmfs.optimizers import OPTIMIZERS
from swarmfs.search import minimize


def test_every_setting_is_filed_under_its_own_key():
    for table in (settings.XIE, settings.BAJER):
        assert all(type(optimizer) is OPTIMIZERS[key] for key, optimizer in table.items())
    for table in (
        settings.XIE_READINGS,
        settings.XIE_COLUMNS,
        settings.BAJER_READINGS,
        settings.BAJER_TUNING,
    ):
        for key, variants in table.items():
            assert {type(optimizer) for optimizer in variants.values()} == {OPTIMIZERS[key]}
            assert len(set(variants.values())) == len(variants)


def test_xie_has_seventeen_populations_of_thirty():
    assert [optimizer.population for optimizer in settings.XIE.values()] == [30] * 17


def test_bajers_defaults_and_stars_are_in_the_tuning_grid():
    for key, variants in settings.BAJER_TUNING.items():
        assert variants["default"] == settings.BAJER[key]
        assert settings.BAJER_STARRED[key] in variants


@pytest.mark.parametrize(
    ("key", "added"),
    [
        ("psova1", [{"mirroring", "de_repair"}, {"ameliorated_signals"}, {"spiral"}]),
        ("psova2", [{"redispatch"}, {"exemplar_breeding"}, {"coefficients"}]),
    ],
)
def test_each_column_switches_on_its_mechanism(key, added):
    columns = [asdict(settings.XIE_COLUMNS[key][name]) for name in ("1", "1+2", "1+2+3", "default")]
    for (before, after), switches in zip(pairwise(columns), added, strict=True):
        assert {name for name in after if after[name] != before[name]} == switches
        assert all(after[name] for name in switches)


def test_table_11_columns_run_with_no_velocity_limit():
    columns = settings.table11_columns(width=20)
    assert columns["psova2"]["default"].noise * 20 == 1
    optimizers = [each for variants in columns.values() for each in variants.values()]
    assert [each.max_velocity for each in optimizers] == [None] * 10
    for each in optimizers:
        assert minimize(sum, [(-10, 10)] * 3, optimizer=each, max_evaluations=99).nfev == 99
