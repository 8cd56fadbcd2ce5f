"""The ablations of the mechanism chapters, declared as data, and the runs behind them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import product
from typing import Any

from swarmbook.comparison.yardsticks import ALL_FEATURES, RANDOM
from swarmfs.experiments.protocols import Xie
from swarmfs.experiments.tasks import Grid, Method
from swarmfs.optimizers import OPTIMIZERS, PSO, Optimizer

EXPERIMENT = "mechanisms"
DATASETS = ("sonar", "ionosphere", "khan_83")
RUNS = 20
# The paper's splits, classifier and budget, with the package's default fitness in place of Eq 28.
PROTOCOL = Xie(fitness="score_then_size")

LABELS = {
    "chaotic_start": "chaotic start",
    "gaussian_leader": "Gaussian leader",
    "mirroring": "mirroring",
    "de_repair": "DE repair",
    "ameliorated_signals": "ameliorated signals",
    "spiral": "spiral",
    "exponential_leader": "exponential leader",
    "redispatch": "re-dispatch",
    "exemplar_breeding": "exemplar breeding",
    "coefficients": "coefficients f1–f4",
}


def switches(optimizer: str) -> list[str]:
    """The names of an optimiser's mechanisms."""
    return [each.name for each in fields(OPTIMIZERS[optimizer]) if each.name in LABELS]


def swarm(optimizer: str, **settings: Any) -> Optimizer:
    """An optimiser with every mechanism off, except those that `settings` switch on.

    Examples
    --------
    >>> only_spiral = swarm("psova1", spiral=True, population=8)
    >>> only_spiral.spiral, only_spiral.mirroring
    (True, False)
    """
    settings = dict.fromkeys(switches(optimizer), False) | settings
    if isinstance(on := settings.get("coefficients"), bool):
        settings["coefficients"] = ("f1", "f2", "f3", "f4") if on else ()
    return OPTIMIZERS[optimizer](**settings)


def arm(optimizer: str, *, xie_fitness: bool = False, **settings: Any) -> Method:
    """`swarm` as a labelled method. Settings that make the same search get the same labels.

    Examples
    --------
    >>> arm("psova1", spiral=True, switch_power=2.0).variant
    'spiral=True'
    >>> arm("psova1", spiral=False) == arm("pso")
    True
    """
    select, plain = swarm(optimizer, **settings), swarm(optimizer)
    if select == plain:
        optimizer, select, plain = "pso", PSO(), PSO()
    changes = [f"{k}={v}" for k, v in vars(select).items() if v != getattr(plain, k)]
    changes += ["fitness=xie"] * xie_fitness
    variant = ", ".join(changes) or "default"
    return Method(optimizer, select, variant, fitness="xie" if xie_fitness else None)


@dataclass(frozen=True)
class Knob:
    """One control of an ablation. It has no effect while the knob that it `needs` is off."""

    label: str
    options: Sequence[Any] | Mapping[str, Any] = (False, True)
    default: Any = True
    needs: str | None = None

    @property
    def values(self) -> list[Any]:
        return [*(self.options.values() if isinstance(self.options, Mapping) else self.options)]


@dataclass(frozen=True)
class Ablation:
    """What a reader may change in a search, and what each setting is compared with.

    Attributes
    ----------
    optimizer : str
    knobs : dict of Knob
        By the name of the keyword of `arm` that each sets.
    off : dict
        The changes that turn a setting into its reference.
    reference : str
        The reference's name.
    """

    optimizer: str
    knobs: Mapping[str, Knob]
    off: Mapping[str, Any] = field(default_factory=dict)
    reference: str = "plain PSO"

    def arm(self, **state: Any) -> Method:
        """The method at this setting of the knobs. Those not given keep their defaults."""
        state = {name: knob.default for name, knob in self.knobs.items()} | state
        idle = {name for name, knob in self.knobs.items() if knob.needs and not state[knob.needs]}
        active = {name: value for name, value in state.items() if name not in idle}
        optimizer = active.pop("optimizer", self.optimizer)
        if "optimizer" in self.knobs:  # a whole swarm, with all its mechanisms
            active |= dict.fromkeys(switches(optimizer), True)
        return arm(optimizer, **active)

    def arms(self) -> Iterator[Method]:
        for values in product(*(knob.values for knob in self.knobs.values())):
            yield self.arm(**dict(zip(self.knobs, values, strict=True)))


def _mechanism(optimizer: str, name: str, switch: Knob | None = None, **knobs: Knob) -> Ablation:
    """One mechanism, added to plain PSO, with its parameters."""
    knobs = {key: replace(knob, needs=name) for key, knob in knobs.items()}
    return Ablation(optimizer, {name: switch or Knob(LABELS[name]), **knobs}, {name: False})


def _switchboard(optimizer: str) -> Ablation:
    knobs = {name: Knob(LABELS[name]) for name in switches(optimizer)}
    return Ablation(optimizer, knobs, dict.fromkeys(knobs, False))


_FUNCTIONS = {"none": (), **{f"f{n}": (f"f{n}",) for n in (1, 2, 3, 4)}, "all four": True}
_SWARMS = {"PSO": "pso", "PSOVA1": "psova1", "PSOVA2": "psova2"}
_INERTIAS = {"0.4": 0.4, "0.9 → 0.4": (0.9, 0.4), "0.9": 0.9}

ABLATIONS = {
    "fitness": Ablation(
        "psova2",
        {"xie_fitness": Knob("Eq 28"), "optimizer": Knob("swarm", _SWARMS, "psova2")},
        off={"xie_fitness": False},
        reference="default fitness",
    ),
    "pso": Ablation(
        "pso",
        {
            "inertia": Knob("inertia w", _INERTIAS, 0.4),
            "max_velocity": Knob("velocity limit", {"0.05": 0.05, "0.2": 0.2, "none": None}, 0.2),
        },
        off={"inertia": (0.9, 0.4), "max_velocity": 0.2},
    ),
    "chaotic_start": _mechanism("psova1", "chaotic_start"),
    "gaussian_leader": _mechanism(
        "psova1", "gaussian_leader", leader_step=Knob("step size α", (0.03, 0.1, 0.3, 1.0), 0.1)
    ),
    "mirroring": _mechanism(
        "psova1", "mirroring", mirror_threshold=Knob("share kept", (0.5, 0.7, 0.9, 0.99), 0.9)
    ),
    "de_repair": _mechanism(
        "psova1", "de_repair", temperature=Knob("first temperature T", (0.001, 1.0, 1000.0), 1.0)
    ),
    "ameliorated_signals": _mechanism(
        "psova1", "ameliorated_signals", blend=Knob("blend", (0.0, 0.25, 0.5, 1.0), 0.5)
    ),
    "spiral": _mechanism(
        "psova1", "spiral", switch_power=Knob("schedule's power", (0.5, 1.0, 2.0, 4.0), 2.0)
    ),
    "psova1": _switchboard("psova1"),
    "exemplar_breeding": _mechanism(
        "psova2",
        "exemplar_breeding",
        exemplar_share=Knob("exemplar's share", (0.1, 0.4, 1.0), 0.4),
        normalised_exemplar=Knob("weights sum to 1", default=False),
    ),
    "coefficients": _mechanism(
        "psova2",
        "coefficients",
        Knob("coefficients", _FUNCTIONS),
        noise=Knob("Gaussian step", (0.0, 0.1), 0.1),
    ),
    "redispatch": _mechanism(
        "psova2", "redispatch", n_redispatched=Knob("particles replaced", (1, 3, 10, 20), 3)
    ),
    "exponential_leader": _mechanism(
        "psova2", "exponential_leader", leader_step=Knob("step factor", (0.1, 0.3, 1.0, 2.0), 1.0)
    ),
    "psova2": _switchboard("psova2"),
}


def grids() -> list[Grid]:
    """Every run that the ablations show, each method once."""
    arms = (method for ablation in ABLATIONS.values() for method in ablation.arms())
    return [Grid(PROTOCOL, DATASETS, [ALL_FEATURES, RANDOM, *dict.fromkeys(arms)], RUNS)]
