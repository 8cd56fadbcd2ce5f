"""Every grid that reruns the two papers, by the name of its file in ``data/results``.

Some grids repeat cells of another, so that each file stands alone. The runner copies those.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from swarmbook.chapters.ablations import swarm, switches
from swarmbook.comparison.yardsticks import ALL_FEATURES, FILTER, RANDOM
from swarmbook.papers import settings
from swarmbook.papers.reported import BAJER_SETS, XIE_SETS
from swarmfs.experiments import Bajer, Functions, Xie
from swarmfs.experiments.functions import FUNCTIONS
from swarmfs.experiments.tasks import Grid, Method
from swarmfs.fitness.subsets import DEFAULT_ENCODING
from swarmfs.optimizers import DEFAULT_OPTIMIZER, PSOVA1, PSOVA2, Optimizer

XIE_RUNS, BAJER_RUNS = 30, 25
PROPOSED = ("psova1", "psova2")
RIVALS = tuple(name for name in settings.XIE if name not in PROPOSED)
BAJER_SEVEN = ("abc", "de", "sga", "pso", "sca", "woa", "jaya")
FOUR = ("pso", "de", *PROPOSED)  # the methods of every smaller rerun

XIE_ENCODINGS = ("symmetric", "unit")
CALIBRATION_SETS = ("arcene", "micromass", "voice")
READING_SETS = (*CALIBRATION_SETS, "wdbc")
ABLATION_SETS = ("voice", "seizure")
LIMITED = ", limited"  # ends the name of a Table 11 variant that has a velocity limit

YARDSTICKS = (ALL_FEATURES, FILTER, RANDOM)
# As a user gets it: with its own fitness, not the paper's.
OURS = Method(DEFAULT_OPTIMIZER, fitness="score_then_size")


def _named(optimizers: Mapping[str, Optimizer], names: Sequence[str] = ()) -> list[Method]:
    return [Method(name, optimizers[name]) for name in names or optimizers]


def _variants(families: Mapping[str, Mapping[str, Optimizer]], suffix: str = "") -> list[Method]:
    return [
        Method(name, optimizer, variant + suffix)
        for name, family in families.items()
        for variant, optimizer in family.items()
    ]


def _distinct(*methods: Method) -> list[Method]:
    """The first method of each label."""
    first = {(method.name, method.variant): method for method in reversed(methods)}
    return [method for method in methods if first[method.name, method.variant] is method]


def _each_switch_off(name: str) -> dict[str, Optimizer]:
    on = dict.fromkeys(switches(name), True)
    return {f"no {switch}": swarm(name, **on | {switch: False}) for switch in on}


def _ablations() -> list[Method]:
    """Table 10's columns, each mechanism left out alone, and each of f1–f4 alone."""
    alone = {name: _each_switch_off(name) for name in PROPOSED}
    alone["psova2"] |= {f"only {f}": PSOVA2(coefficients=(f,)) for f in PSOVA2().coefficients}
    columns = [each for each in _variants(settings.XIE_COLUMNS) if each.variant != "mirroring"]
    return columns + _variants(alone)


def _functions() -> list[Grid]:
    """Table 11's ten columns, without a velocity limit and with PSO's usual one."""
    grids = []
    for name, f in FUNCTIONS.items():
        width = f.high - f.low
        methods = _variants(settings.table11_columns(width))
        methods += _variants(settings.table11_columns(width, PSOVA1().max_velocity), LIMITED)
        grids += [Grid(Functions(shifted=s), [name], methods, XIE_RUNS) for s in (False, True)]
    return grids


def _encoded(*encodings: str) -> list[Method]:
    return [replace(each, variant=name, encoding=name) for name in encodings for each in _XIE_FOUR]


_XIE, _BAJER = list(XIE_SETS.values()), list(BAJER_SETS.values())
_XIE_FOUR = _named(settings.XIE, FOUR)
_BAJER_FOUR = _named({**settings.XIE, **settings.BAJER}, FOUR)
_XIE_READINGS = [
    *_XIE_FOUR,
    *_encoded(*(name for name in XIE_ENCODINGS if name != DEFAULT_ENCODING)),
    # σ = 0.05 throughout on a box of width 10, where the main reading has σ = 1 − t/T.
    Method("psova2", PSOVA2(noise=0.005, noise_fades=False), "constant noise"),
    *_named(settings.XIE, [*settings.XIE_READINGS]),
    *_variants(settings.XIE_READINGS),
]
_BAJER_READINGS = [
    *_named(settings.BAJER, ["sga", "mu-plus-lambda", "sca", "woa"]),
    *_variants(settings.BAJER_READINGS),
    *(
        Method(name, settings.BAJER[name], "as printed", encoding="bajer_as_printed")
        for name in ("sca", "woa")
    ),
]
_BAJERS_WINNERS = [Method(name, settings.BAJER[name], "bajer") for name in ("de", "mu-plus-lambda")]
_TUNING = _variants(settings.BAJER_TUNING)

EXPERIMENTS: dict[str, list[Grid]] = {
    "encoding": [Grid(Xie(), CALIBRATION_SETS, _encoded(*XIE_ENCODINGS), 10)],
    "xie2021_functions": _functions(),
    "bajer2020": [
        Grid(
            Bajer(),
            _BAJER,
            _distinct(*_named(settings.BAJER), *_TUNING, *YARDSTICKS, OURS),
            BAJER_RUNS,
        )
    ],
    "xie2021": [Grid(Xie(), _XIE, [*_named(settings.XIE), *YARDSTICKS, OURS], XIE_RUNS)],
    "xie2021_ablation": [Grid(Xie(), ABLATION_SETS, _ablations(), XIE_RUNS)],
    "crossover": [
        Grid(Bajer(), _BAJER, _named(settings.XIE, PROPOSED), BAJER_RUNS),
        Grid(Xie(), _XIE, _BAJERS_WINNERS, XIE_RUNS),
    ],
    "xie2021_readings": [Grid(Xie(), READING_SETS, _XIE_READINGS, XIE_RUNS)],
    "grouped": [
        Grid(protocol(grouped=grouped), datasets, [*methods, ALL_FEATURES], runs)
        for protocol, datasets, methods, runs in (
            (Xie, ["parkinsons_speech", "activity_sample", "voice"], _XIE_FOUR, XIE_RUNS),
            (Bajer, ["musk1", "parkinsons", "lsvt"], _BAJER_FOUR, BAJER_RUNS),
        )
        for grouped in (False, True)
    ],
    "bajer2020_readings": [Grid(Bajer(), _BAJER, _BAJER_READINGS, BAJER_RUNS)],
}
