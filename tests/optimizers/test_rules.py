"""Each rival's update rule, on cases worked by hand.

The box is [−10, 10] and a fifth of the budget is spent, unless a test says otherwise.
"""

from itertools import permutations
from unittest.mock import patch

import numpy as np
import pytest
from numpy import cos, e, pi, sin
from scipy.stats import norm

from swarmfs import optimizers as opt
from swarmfs.fitness.subsets import SubsetSpace
from swarmfs.optimizers import Problem, Stopped, Swarm, bees
from swarmfs.optimizers.binary_pso import sample_bits
from swarmfs.optimizers.pso_variants import position_weight, two_leaders
from swarmfs.optimizers.sfe import drop_or_add
from swarmfs.search import minimize


class Loaded:
    """A generator whose every uniform draw is r, and whose permutations change nothing."""

    def __init__(self, r):
        self.r = r

    def random(self, size):
        return np.full(size, self.r)

    def uniform(self, low, high, size=None):
        return low + self.random(size or np.shape(low)) * (high - low)

    def standard_normal(self, size):
        return norm.ppf(self.random(size))

    def integers(self, low, high=None, size=(), dtype=int):
        if low == 2**64:  # four ticks to a word
            return np.full(4 * size, int(self.r * 2**16), np.uint16).view(dtype)
        low, high = (0, low) if high is None else (low, high)
        return np.full(size, low + int(self.r * (high - low)), dtype)

    def permutation(self, n):
        return np.arange(n)


class Run:
    """Drives an optimiser: `tell` sends fitness values and returns the next positions."""

    def __init__(self, optimizer, start, r=0.75, spent=20, **settings):
        rng = np.random.default_rng(0) if r is None else Loaded(r)
        self.problem = Problem(len(start[0]), -10.0, 10.0, 0.0, lambda x: x > 0, 100, spent)
        if optimizer.binary:
            self.problem.space = SubsetSpace(len(start[0]))
        self.steps = optimizer(population=len(start), **settings).search(self.problem, rng)
        next(self.steps)[:] = start

    def tell(self, *fitness):
        with patch.object(Swarm, "__init__", autospec=True, side_effect=Swarm.__init__) as made:
            positions = self.steps.send(np.array(fitness, float))
        if made.called:
            self.swarm = made.call_args_list[0].args[0]
        return positions


def answer_of(steps):
    with pytest.raises(StopIteration) as end:
        steps.throw(Stopped)
    return end.value.value


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-3)  # a tick is 1 / 65,536


def test_pso():
    run = Run(opt.PSO, [[1.0, 0], [2, 8]])
    # v = 2 · 0.75 · (1, 8), limited to 4.
    close(run.tell(0, 1), [[2.5, 4], [2, 8]])
    # No gain. v = 0.8 · (1.5, 4) + 1.5 · (−1.5, −4) + 1.5 · (−0.5, 4) = (−1.8, 3.2).
    close(run.tell(0, 1), [[0.7, 7.2], [2, 8]])


def test_mpsoelm():
    run = Run(opt.MPSOELM, [[1.0], [3]])  # w = 0.8, c₁ = 2.1, c₂ = 0.9
    close(run.tell(0, 1), [[2.35], [3]])
    close(run.tell(0, 1), [[2.35 + 0.8 * 1.35 - 1.575 * 1.35 + 0.675 * 0.65], [3]])


def test_mfopso_groups_follow_their_own_leaders():
    run = Run(opt.MFOPSO, [[0.0], [1], [5], [7]], n_groups=2)
    close(run.tell(0, 1, 9, 2), [[1.5], [1], [5], [4]])


def test_cso_moves_only_losers():
    run = Run(opt.CSO, [[0.0], [4], [2], [6], [8]])  # the mean is 4, and the last has no rival
    # Member 0 loses; member 3 loses a tie. v = 3 + 0.3, and −3 − 0.15.
    close(run.tell(0, 1, 5, 5, 0), [[3.3], [2.85]])
    # The mean is now 4.03. Member 1 loses to 3.3, and member 3 to 2.
    v = [0.75 * -0.7 + 0.075 * 0.03, 0.75 * -3.15 + 0.75 * -0.85 + 0.075 * 1.18]
    close(run.tell(2, 0), [[4 + v[0]], [2.85 + v[1]]])


def test_hpso_ssm():
    start, v = np.array([[1.0, 2], [-2, 4]]), np.array([[-4.5, 3], [0, 0]])
    weight = np.array([[0.731059], [0.268941]])  # q = ±0.5, so 1 / (1 + e^∓1)
    close(position_weight(start, 3), weight**3)
    close(position_weight(np.array([[-1.0, 0], [-1, 1e-320]]), 2), [[0.25], [0]])
    close(Run(opt.HPSOSSM, start).tell(0, 1), weight * start + (1 - weight) * v)
    close(Run(opt.HPSOSSM, start, swapped=True).tell(0, 1), (1 - weight) * start + weight * v)
    factor = e**-0.8 * cos(1.6 * pi)  # r = 0.1 takes the spiral, with l = −0.8
    close(Run(opt.HPSOSSM, start, r=0.1).tell(0, 1), [[-2 + 3 * factor, 4 + 2 * factor], [-2, 4]])


def test_gpso():
    start = [[0.0, 0, 0], [4, 4, 4]]  # the first moves by 1.5 · r · 4
    close(Run(opt.GPSO, start, r=0.75).tell(0, 1), [[4, 4, 4], [4, 4, 4]])  # at the limit
    close(Run(opt.GPSO, start, r=0.5).tell(0, 1), [[3, 3, 4], [4, 4, 3]])  # cut after two
    close(Run(opt.GPSO, start, r=0.25).tell(0, 1), [[-5, 4, 4], [-5, 1.5, 1.5]])  # and mutated


def test_bbpsova():
    z, n = 0.64, norm.ppf(0.2)  # 4 · 0.2 · 0.8
    run = Run(opt.BBPSOVA, [[0.0], [4], [2], [6]], r=0.2)
    # gbest = 4, gworst = 6 and the mean pbest is 3.
    first = [0 + z * 2 + 4 * n, 4, 3 - z * 2 + 2 * n, 3 - z * 0 + 2 * n]
    close(run.tell(1, 9, 2, 0)[:, 0], first)
    # Member 2 finds a new worst, so both of the evaders' threats move.
    z = 4 * z * (1 - z)
    threat = (6 + first[2]) / 2 - first[3]
    close(run.tell(1, 9, -1, 0)[2:, 0], [3 + 2 * n, 3 - z * threat + 2 * n])


def test_alpso():
    start = np.array([[0.0], [1], [2], [9]])
    assert two_leaders(Swarm(start, np.array([1.0, 3, 2, 0]))).tolist() == [1, 2]
    run = Run(opt.ALPSO, start)  # θ = 3π/2, so c₂ = 1
    close(run.tell(1, 3, 2, 0), [[0.75], [1], [2], [5]])
    step = 2 * norm.ppf(0.75)
    close(run.tell(1, 3, 2, 0), [[1 + step], [2 + step]])
    # A loss of 0.2 passes, as e^−0.2 > 0.75, and a loss of 0.4 does not.
    assert len(run.tell(2.8, 1.6)) == 3
    close(run.swarm.x, [[0.75], [1 + step], [2], [5]])
    run.tell(0.5, 1, 0)
    assert run.swarm.fitness.tolist() == [1, 2.8, 2, 0.5]  # the trials were of 3, 0 and 2
    run.tell(1, 3, 2, 0)
    run.tell(2.73, 1.75)  # cooled to 0.9, a loss of 0.27 no longer passes, and one of 0.25 does
    assert run.swarm.fitness.tolist() == [1, 3, 1.75, 0]


def test_bits_are_set_by_the_sigmoid_of_the_velocity():
    v = np.tile([-1e9, -6, -1, 0, 2, 1e9], (200_000, 1))
    share = sample_bits(v, np.random.default_rng(0)).mean(axis=0)
    np.testing.assert_allclose(share, [0, 0.00247, 0.2689, 0.5, 0.8808, 1], rtol=0.1)


def test_bpso():
    run = Run(opt.BPSO, [[0, 1, 1], [1, 0, 1]])
    assert run.tell(0, 1).tolist() == [[1, 0, 0], [0, 0, 0]]  # set where v > ln 3
    close(run.swarm.v, [[1.5, -1.5, 0], [0, 0, 0]])
    run.tell(0, 1)  # w = 0.722
    close(run.swarm.v, [[1.083 - 1.5, -1.083 + 1.5, 3], [3, 0, 3]])


def test_mbpso_mirrors_only_velocities_at_the_limit():
    swarm = Swarm(np.zeros((3000, 4), bool), np.zeros(3000))
    swarm.v[:] = [5, -5, 1, -1]
    problem = Problem(4, 0.0, 1.0, 0.5, None, 100)
    v = opt.MBPSO().accelerate(swarm, problem, np.random.default_rng(0))
    close(np.abs(v), np.tile([6, 6, 1.4, 1.4], (3000, 1)))
    np.testing.assert_allclose((v * swarm.v < 0).mean(axis=0), [0.25, 0.25, 0, 0], rtol=0.1)


def test_mbpso_resets_its_leader_after_three_idle_iterations():
    run = Run(opt.MBPSO, np.ones((400, 10)), r=None)
    for fitness in (1, 0, 0, 2, 0, 0):  # the gain starts the count again
        run.tell(*[fitness] * 400)
    swarm = run.swarm
    assert swarm.gbest_fitness == 2
    before = swarm.pbest.copy()
    run.tell(*[0] * 400)
    assert (swarm.gbest.sum(), swarm.gbest_fitness) == (1, -np.inf)
    assert (swarm.pbest != before).mean() == pytest.approx(0.1, abs=0.02)
    assert (swarm.pbest_fitness == 2).all()


@pytest.mark.parametrize("extremes", [False, True])
def test_catfish_replace_the_worst_tenth(extremes):
    run = Run(opt.CatfishBPSO, np.ones((30, 40)), r=None, extremes=extremes)
    fitness = np.arange(30)[::-1]
    assert [len(run.tell(*fitness)) for _ in range(3)] == [30, 30, 30]
    catfish, swarm = run.tell(*fitness), run.swarm
    assert len(catfish) == 3
    assert (set(catfish.sum(axis=1)) <= {0, 40}) == extremes
    assert len(run.tell(-1, -2, -3)) == 30
    assert (swarm.pbest[[29, 28, 27]] == catfish).all()
    assert swarm.pbest_fitness[27:].tolist() == [-3, -2, -1]
    assert swarm.gbest_fitness == 29
    assert (swarm.v[27:][catfish[::-1]] == 0).all()  # where they agree with the leader


def test_de():
    start = np.array([[0.0], [1], [3], [5.5]]) * np.ones(4000)
    run = Run(opt.DE, start, r=None, crossover_rate=0.4)
    trials = run.tell(1, 1, 1, 1)
    for i, trial in enumerate(trials):
        donors = {a + 0.5 * (b - c) for a, b, c in permutations(np.delete(start[:, 0], i))}
        (taken,) = set(trial) - {start[i, 0]}
        assert taken in donors
        assert (trial == taken).mean() == pytest.approx(0.4, abs=0.03)
    run.tell(0, 1, 2, 0)  # a tie is accepted
    assert (run.swarm.x == [start[0], trials[1], trials[2], start[3]]).all()
    one_dimension = Run(opt.DE, start, r=None, crossover_rate=0, weight=None).tell(1, 1, 1, 1)
    assert (one_dimension != start).sum(axis=1).tolist() == [1, 1, 1, 1]


def test_sga_draws_parents_in_proportion_to_fitness():
    start = np.tile(np.eye(3), (2000, 1))
    run = Run(opt.SGA, start, r=None, crossover_rate=0, mutation_rate=0)
    np.testing.assert_allclose(run.tell(*[0.2, 0.6, 0] * 2000).mean(0), [0.25, 0.75, 0], rtol=0.06)


def test_sga_crosses_consecutive_pairs_at_one_point():
    start = np.tile([[0, 0, 0], [1, 1, 1]], (2000, 1))
    children = Run(opt.SGA, start, r=None, mutation_rate=0).tell(*[1] * 4000)
    crossed = children[:, 0] != children[:, 2]
    assert crossed.mean() == pytest.approx(0.9 / 2, abs=0.03)  # half of the pairs are alike
    assert (children[::2] != children[1::2])[crossed[::2]].all()
    assert (np.diff(children).sum(axis=1) <= 1).all()


@pytest.mark.parametrize(("one_bit", "flipped"), [(False, 2), (True, 0.1)])
def test_sga_mutation(one_bit, flipped):
    run = Run(opt.SGA, np.zeros((4000, 20)), r=None, one_bit=one_bit)
    assert run.tell(*[0] * 4000).sum(axis=1).mean() == pytest.approx(flipped, rel=0.15)


def test_survivors():
    parents = np.array([[0], [1], [2]]), np.array([5.0, 1, 3])
    children = np.array([[3], [4], [5]]), np.array([0.0, 3, 4])
    assert opt.SGA(population=3).survivors(parents, children) is children
    x, fitness = opt.MuPlusLambda(population=3).survivors(parents, children)
    assert (x.ravel().tolist(), fitness.tolist()) == ([0, 5, 4], [5, 4, 3])


def test_sca():
    wave = 1.6 * sin(0.4 * pi)
    close(Run(opt.SCA, [[1.0], [-2]], r=0.2).tell(0, 1), [[1 + wave * 1.8], [-2 + wave * 1.2]])


def test_gwo():
    run = Run(opt.GWO, [[0.0], [2], [4], [-2]])  # A = 0.8 and C = 1.5, so C·y = 0, 3, 6
    first = 2 - 0.8 * np.array([9, 7, 7, 15]) / 3
    close(run.tell(3, 2, 1, 0)[:, 0], first)
    leaders = np.array([[first[1]], [0], [2]])  # the old ones move down, and one wins a tie
    second = (leaders - 0.8 * np.abs(1.5 * leaders - first)).mean(axis=0)
    close(run.tell(0, 9, 2, 0)[:, 0], second)


def test_woa():
    start = [[1.0], [-2], [3]]
    # r = 0.25: A = −0.8 and C = 0.5, around gbest.
    close(Run(opt.WOA, start, r=0.25).tell(0, 1, 0)[:, 0], [-0.4, -1.2, 1.2])
    # r = 0.125: A = −1.2 and C = 0.25, around member 0.
    close(Run(opt.WOA, start, r=0.125).tell(0, 1, 0)[:, 0], [1.9, 3.7, 4.3])
    factor = e**-0.65 * cos(1.3 * pi)  # r = 0.75: a spiral, with l = 1 − 2.2 · 0.75
    close(Run(opt.WOA, start).tell(0, 1, 0)[:, 0], [-2 + 3 * factor, -2, -2 + 5 * factor])


def test_jaya():
    run = Run(opt.Jaya, [[-1.0], [2], [4]])  # with r₁ = r₂ every step is 0.75 · (best − worst)
    close(run.tell(1, 2, 0)[:, 0], [-2.5, 0.5, 2.5])
    run.tell(3, 2, -1)  # a tie is refused
    close(run.swarm.x[:, 0], [-2.5, 2, 4])
    # Around −1, the best, the step is (r₁ − r₂)(−1 − |−1|): without the absolute value it is 0.
    trials = Run(opt.Jaya, -np.ones((1, 9000)), r=None).tell(0)
    assert trials.std() == pytest.approx(2 / 6**0.5, rel=0.05)


def test_da():
    # The radius is 3. The food is at 0, with the enemy at 2; 7 to 9 flock; −8 is alone.
    run = Run(opt.DA, np.array([[0.0, 1, 2, 7, 8, 9, -8]]).T, radius=0.15)
    levy = 0.01 * 0.69657 * norm.ppf(0.75) ** (1 / 3)
    v = [
        0.1 * -3 + 0.7 * 1.5 + 0 + 2,  # S = −3 and C = 1.5: it exceeds the limit of 2
        -1 + 3,
        0.1 * 3 + 0.7 * -1.5 - 2 + 4,
        0.75 * (-3 + 1.5),
        0,
        0.75 * (3 - 1.5),
    ]
    x = run.tell(9, 1, -5, 1, 1, 1, 1)
    close(x[:, 0], [2, 1 + v[1], 2 + v[2], 7 + v[3], 8, 10, -8 * (1 + levy)])
    close(run.swarm.v[:, 0], [2, *v[1:], 0])


def test_da_aligns_with_its_neighbours_or_with_itself():
    problem = Problem(1, -10.0, 10.0, 0.0, None, 100)
    swarm = Swarm(np.zeros((3, 1)), np.zeros(3))
    swarm.v[:, 0] = [1, 2, 6]
    da = opt.DA(population=3, enemy=0)
    close(da.steer(swarm, swarm.gbest, problem, Loaded(0.5))[0][:, 0], [0.4, 0.35, 0.15])
    swarm.x[2] = 9  # now the others have one neighbour each, which does not count
    pull, alone = da.steer(swarm, swarm.gbest, problem, Loaded(0.5))
    close(pull[:2, 0], [0.1, 0.2])
    assert alone.tolist() == [False, False, True]


def test_abc():
    run = Run(opt.ABC, [[0.0, 2], [0, 6]], limit=2)  # φ = 0.5, in the second dimension
    close(run.tell(-1, -9), [[0, 0]])
    close(run.tell(0), [[0, 9]])  # a gain, so 6 + 0.5 · (6 − 0)
    # A tie fails. The chances are 1 and 0.1 + 0.9 / 10, so both onlookers take source 0.
    close(run.tell(-9), [[0, -3]])
    close(run.tell(0), [[0, -3]])
    for _ in range(4):  # all fail: an onlooker, two employed bees and an onlooker
        run.tell(-99)
    close(run.tell(-99), [[5, 5]])  # a scout
    run.tell(-50)
    assert run.swarm.fitness.tolist() == [-50, -9]  # it replaced the source that failed most


@pytest.mark.parametrize("n_dims", [1, 3, 20])
def test_abc_batches_change_nothing(n_dims, monkeypatch):
    def visited():
        seen = []
        options = {"optimizer": opt.ABC(limit=5), "max_evaluations": 500, "random_state": 0}
        minimize(lambda x: seen.append(x) or x @ x, [(-1, 2)] * n_dims, **options)
        return np.array(seen)

    batched = visited()
    one_by_one = [slice(i, i + 1) for i in range(30)]
    monkeypatch.setattr(bees, "independent_runs", lambda *visits: one_by_one)
    assert (visited() == batched).all()


def test_sfe_drops_with_replacement_or_else_adds_one():
    rng = np.random.default_rng(0)
    x = np.arange(10_000) < 5000
    trial = drop_or_add(x, 0.3, rng)
    assert trial.sum() == pytest.approx(5000 * e**-0.6, rel=0.03)
    assert not trial[5000:].any()
    x = np.arange(10_000) < 3
    trial = drop_or_add(x, 0.3, rng)
    assert (trial[:3].all(), trial.sum()) == (True, 4)
    assert drop_or_add(np.ones(3, bool), 30, rng).sum() == 1


def test_sfe_accepts_ties_and_answers_with_its_last_mask():
    run = Run(opt.SFE, np.ones((1, 1000)), r=None)  # the rate is 0.2402
    tie = run.tell(1)
    assert tie.sum() == pytest.approx(1000 * e**-0.241, rel=0.03)
    run.tell(1)
    assert not (run.tell(0) & ~tie).any()
    assert (answer_of(run.steps) == tie[0]).all()


def test_sfe_pso_switches_when_late_and_idle():
    def run_until_switch(last_gain):
        problem = Problem(500, 0.0, 1.0, 0.5, None, 60)
        steps = opt.SFEPSO(drop_rate=0.002).search(problem, np.random.default_rng(0))
        masks = next(steps)
        while len(masks) == 1:
            problem.spent, kept = problem.spent + 1, masks[0]
            masks = steps.send(np.array([min(problem.spent, last_gain)], float))
        return problem.spent, steps, masks, kept

    spent, steps, masks, kept = run_until_switch(last_gain=2)
    assert spent == 21
    steps.send(np.full(20, 2.0))
    assert (answer_of(steps) == kept).all()  # a tie does not displace it
    spent, steps, masks, kept = run_until_switch(last_gain=25)
    assert (spent, len(masks)) == (35, 20)
    assert (masks[0] == kept).all()
    later = steps.send(np.full(20, 25.0))
    assert not ((masks | later) & ~kept).any()
    steps.send(25.0 + (np.arange(20) == 4))
    assert (answer_of(steps) == later[4]).all()


def test_sfe_pso_stopped_before_the_switch_answers_as_sfe_does():
    steps = opt.SFEPSO().search(Problem(50, 0.0, 1.0, 0.5, None, 60), np.random.default_rng(0))
    next(steps)
    tie = steps.send(np.ones(1))
    steps.send(np.ones(1))
    assert (answer_of(steps) == tie[0]).all()
