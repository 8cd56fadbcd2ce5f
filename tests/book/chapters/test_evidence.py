import re

import numpy as np
import pytest
from scipy.stats import ttest_rel

from swarmbook.chapters import ablation
from swarmbook.chapters.declaration import only
from swarmbook.chapters.evidence import (
    count_valleys,
    disagreement,
    drift,
    new_leaders,
    personal_bests,
    show_valleys,
    variety,
)
from swarmbook.chapters.landscape import Valleys
from swarmbook.chapters.trace import Iteration, trace_features
from swarmfs.optimizers import PSO, PSOVA1


def iteration(x, fitness, trials=(), leader=(0.9, 0.1), best=0.0):
    empty = np.empty((len(trials), 2))
    return Iteration(empty, *map(np.array, (trials, x, fitness, leader)), best, 0)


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


def test_the_valley_table_counts_what_traced_runs_find(monkeypatch):
    valleys, swarms = Valleys(), [PSO(population=6), PSO(population=6, inertia=0.4)]
    ends = np.array([[valleys.run(each, 120, n)[-1].leader for n in range(20)] for each in swarms])
    ours, theirs = 100.0 * (abs(ends - valleys.optimum) < 1).all(axis=2)
    assert 0 < theirs.mean() < ours.mean() < 100
    shown = []
    monkeypatch.setattr(ablation, "markdown", shown.append)
    show_valleys(count_valleys({"b": swarms[1], "a": swarms[0]}, 120, runs=20))
    printed = [float(n) for n in re.findall(r"-?\d+\.\d+", shown[0].replace("−", "-"))]
    assert printed[:2] == pytest.approx([theirs.mean(), ours.mean()])
    expected = [(ours - theirs).mean(), *ttest_rel(ours, theirs).confidence_interval()]
    assert printed[2:] == pytest.approx(expected, abs=0.051)


def test_variety_is_the_median_particles_distance_from_the_leader():
    first = variety({"a": PSO()}, seed=0).iloc[0]
    starts = [trace_features(PSO(), "sonar", n)[0] for n in range(4)]
    medians = [np.median(((it.x > 0.6) != (it.leader > 0.6)).sum(axis=1)) for it in starts]
    assert first.tolist() == ["a", 30, np.mean(medians)]


def test_averaging_drifts_away_from_an_off_centre_threshold():
    shares = drift({"a": only(PSOVA1, ameliorated_signals=True)}, [0.4, 0.6], seed=0, runs=2)
    assert [*shares["start"]] == pytest.approx([0.6, 0.4], abs=0.02)
    assert shares["end"][0] > 0.65
    assert shares["end"][1] < 0.35
