import numpy as np

from swarmbook.papers.readings import ChangingFolds, SeesTestRows
from swarmfs.experiments import XieOrdered

DATA = XieOrdered().load("sonar")


def test_changing_folds_score_one_subset_in_many_ways():
    protocol = ChangingFolds(n_deals=5)
    training = protocol.split(DATA, 0).training
    scores = protocol.scorer(training)(np.ones((10, 60), bool))
    assert len(set(scores)) > 2
    assert scores[:5].tolist() == scores[5:].tolist()


def test_the_leak_reaches_the_search_but_not_the_final_classifier():
    fair, leaky = XieOrdered().split(DATA, 0), SeesTestRows().split(DATA, 0)
    assert sorted(np.concatenate([test for _, test in leaky.training.splits])) == [*range(208)]
    assert np.array_equal(fair.predict(np.ones(60, bool)), leaky.predict(np.ones(60, bool)))
