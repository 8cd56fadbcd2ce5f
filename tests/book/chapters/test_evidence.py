import re

import numpy as np
import pytest
from scipy.stats import ttest_rel

from swarmbook.chapters.ablation import Study
from swarmbook.chapters.ablations import ABLATIONS, DATASETS, EXPERIMENT, arm, swarm, switches
from swarmbook.chapters.evidence import (
    disagreement,
    drift_table,
    new_leaders,
    personal_bests,
    plot_variety,
    sweep,
    valley_table,
)
from swarmbook.chapters.landscape import Valleys
from swarmbook.chapters.switchboard import board, main_effects
from swarmbook.chapters.trace import Iteration, trace_features
from swarmfs.experiments import load_results
from swarmfs.optimizers import PSO


def iteration(x, fitness, trials=(), leader=(0.9, 0.1), best=0.0):
    empty = np.empty((len(trials), 2))
    return Iteration(empty, *map(np.array, (trials, x, fitness, leader)), best, 0)


def cells(markdown):
    rows = [line for line in markdown.splitlines() if line.startswith("|")][2:]
    return [[each.strip() for each in row.strip("|").split("|")] for row in rows]


def numbers(entry):
    return [float(n) for n in re.findall(r"-?\d+\.\d+", entry.replace("−", "-"))]


def test_a_personal_best_changes_only_on_a_strict_gain():
    run = [iteration([[0, 0], [1, 1]], [1, 1]), iteration([[2, 2], [3, 3]], [1, 2])]
    positions, fitness = personal_bests(run)
    assert positions.tolist() == [[0, 0], [3, 3]]
    assert fitness.tolist() == [1, 2]


def test_disagreement_compares_masks_not_positions():
    run = [iteration([[0.7, 0.5], [0.5, 0.7]], [0, 0])]
    assert disagreement(run).tolist() == [[[False, False], [True, True]]]


def test_a_new_leader_must_beat_the_trials_before_it():
    x = [[0, 0], [0, 0]]
    run = [iteration(x, [1, 2], best=2), iteration(x, [3, 5], [4]), iteration(x, [6, 6], [5])]
    assert new_leaders(run).tolist() == [[True, False, True], [False, True, False]]


def test_the_valley_table_counts_what_traced_runs_find():
    valleys, swarms = Valleys(), [PSO(population=6), PSO(population=6, inertia=0.4)]
    ends = np.array([[valleys.run(each, 120, n)[-1].leader for n in range(20)] for each in swarms])
    ours, theirs = 100.0 * (abs(ends - valleys.optimum) < 1).all(axis=2)
    assert 0 < theirs.mean() < ours.mean() < 100
    ((_, share, gain),) = cells(valley_table({"a": swarms[0]}, swarms[1], "b", 120, runs=20))
    assert share == f"{ours.mean():.1f}%"
    expected = [(ours - theirs).mean(), *ttest_rel(ours, theirs).confidence_interval()]
    assert numbers(gain) == pytest.approx(expected, abs=0.051)


def test_variety_is_the_median_particles_distance_from_the_leader():
    (line,) = plot_variety({"a": (PSO(), {})}, seed=0).axes[0].lines
    starts = [trace_features(PSO(), "sonar", n)[0] for n in range(4)]
    medians = [np.median(((it.x > 0.6) != (it.leader > 0.6)).sum(axis=1)) for it in starts]
    assert line.get_xydata()[0].tolist() == [30, np.mean(medians)]


def test_averaging_drifts_away_from_an_off_centre_threshold():
    averaged = swarm("psova1", ameliorated_signals=True)
    rows = cells(drift_table({"a": averaged}, [0.4, 0.6], seed=0, runs=2))
    low, high = ([int(n) for n in re.findall(r"\d+", row[1])] for row in rows)
    assert (low[0], high[0]) == pytest.approx((60, 40), abs=2)
    assert low[1] > 65
    assert high[1] < 35


def test_a_sweep_skips_the_reference_and_keeps_the_fixed_knobs():
    rows = cells(sweep("coefficients", "coefficients", "n_selected", noise=0.0))
    assert [row[0] for row in rows] == ["f1", "f2", "f3", "f4", "all four"]
    methods = arm("psova2", coefficients=("f3",), noise=0.0), arm("pso")
    ours, plain = (Study("pso").runs("khan_83", m).rows.n_selected.mean() for m in methods)
    assert numbers(rows[2][-1])[0] == pytest.approx(ours - plain, abs=0.051)


def test_the_board_holds_every_setting_as_a_gain_over_plain_pso():
    runs = board("psova2")
    assert len(runs) == 32 * len(DATASETS) * 20
    off = runs[~runs[switches("psova2")].any(axis=1)]
    assert not off[["search_score", "test_accuracy", "n_selected"]].any(axis=None)


def test_main_effects_are_differences_of_means():
    rows = load_results(EXPERIMENT).query("dataset == 'khan_83'")
    variants = {(method.name, method.variant) for method in ABLATIONS["psova2"].arms()}
    rows = rows[[key in variants for key in zip(rows.optimizer, rows.variant, strict=True)]]
    on = rows.variant.str.contains("exemplar_breeding")
    sizes = rows.pivot_table("n_selected", "run", on)
    plain = ttest_rel(sizes[True], sizes[False]).confidence_interval()
    table = {row[0]: row[-1] for row in cells(main_effects(board("psova2"), "n_selected"))}
    expected = [(sizes[True] - sizes[False]).mean(), *plain]
    assert numbers(table["exemplar breeding"]) == pytest.approx(expected, abs=0.051)
