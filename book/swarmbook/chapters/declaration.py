"""What a chapter needs to declare an ablation: optimisers, knobs, and the labels of their runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import product
from typing import Any, TypeVar

from swarmbook.comparison.yardsticks import ALL_FEATURES, RANDOM
from swarmbook.display.explore import Knob, choice, slider, switch
from swarmfs.experiments import Method
from swarmfs.names import unknown_name
from swarmfs.optimizers import OPTIMIZERS, PSO, PSOVA1, PSOVA2, Optimizer

__all__ = ["Ablation", "choice", "labelled", "only", "slider", "switch"]

Kind = TypeVar("Kind", bound=Optimizer)
Contender = Optimizer | Method

_ALL_OFF: dict[type, dict[str, Any]] = {
    PSOVA1: dict.fromkeys(
        ["chaotic_start", "gaussian_leader", "mirroring", "de_repair", "ameliorated_signals"], False
    )
    | {"spiral": False},
    PSOVA2: dict.fromkeys(
        ["chaotic_start", "exponential_leader", "redispatch", "exemplar_breeding"], False
    )
    | {"coefficients": ()},
}
_OF_THE_SEARCH = ("fitness", "encoding")  # knobs that belong to no optimiser


def only(swarm: type[Kind], **settings: Any) -> Kind:
    """A swarm with every mechanism off, except those that `settings` switch on.

    Examples
    --------
    >>> alone = only(PSOVA1, spiral=True)
    >>> alone.spiral, alone.mirroring
    (True, False)
    """
    return swarm(**_ALL_OFF.get(swarm, {}) | settings)


def labelled(optimizer: Contender, **search: Any) -> Method:
    """An optimiser under the labels of its stored runs. `search` sets the fitness or encoding.

    With every mechanism off a swarm is plain PSO, draw for draw, and shares its runs.

    Examples
    --------
    >>> labelled(only(PSOVA1, spiral=True, switch_power=4.0)).variant
    'spiral=True, switch_power=4.0'
    >>> labelled(only(PSOVA1, switch_power=4.0)) == labelled(PSO())
    True
    """
    if isinstance(optimizer, Method):
        return optimizer
    kind = type(optimizer)
    if kind in _ALL_OFF and not any(getattr(optimizer, name) for name in _ALL_OFF[kind]):
        kind, optimizer = PSO, PSO(**{f.name: getattr(optimizer, f.name) for f in fields(PSO)})
    bare, search = only(kind), {key: value for key, value in search.items() if value is not None}
    changes = {key: value for key, value in vars(optimizer).items() if value != getattr(bare, key)}
    variant = ", ".join(f"{key}={value}" for key, value in (changes | search).items())
    name = next((key for key, each in OPTIMIZERS.items() if each is kind), kind.__name__)
    return Method(name, optimizer, variant or "default", **search)


@dataclass(frozen=True)
class Ablation:
    """An optimiser, the knobs that change it, and what it is compared with.

    Attributes
    ----------
    optimizer : Optimizer
    knobs : dict of Knob
        By the name of the optimiser's setting that each changes. "fitness" and "encoding" change
        the search around it, and "optimizer" replaces it.
    against : Optimizer or dict
        The figure's reference: an optimiser, or the knobs' values that turn a setting into it.
    pairs : dict
        Two optimisers under the title of each table of findings. The first is judged.
    """

    optimizer: Optimizer
    knobs: Mapping[str, Knob]
    against: Optimizer | Mapping[str, Any]
    pairs: Mapping[str, tuple[Contender, Contender]] = field(default_factory=dict)

    def setting(self, **state: Any) -> Method:
        """The method at these values of the knobs. The others stay where they start."""
        state = {name: knob.values[knob.start] for name, knob in self.knobs.items()} | state
        optimizer = state.pop("optimizer", self.optimizer)
        search = {name: state.pop(name) for name in _OF_THE_SEARCH if name in state}
        for name in state.keys() - vars(optimizer).keys():
            raise unknown_name("knob", name, [*vars(optimizer), *_OF_THE_SEARCH])
        return labelled(replace(optimizer, **state), **search)

    def reference(self, **state: Any) -> Method:
        """The method that this setting is compared with."""
        if isinstance(self.against, Mapping):
            return self.setting(**state | {**self.against})
        return labelled(self.against)

    @property
    def reference_name(self) -> str:
        if isinstance(self.against, Mapping):
            return "default " + " and ".join(self.against)
        return "plain PSO" if self.against == PSO() else "reference"

    @property
    def states(self) -> list[dict[str, Any]]:
        """Every combination of the knobs' values."""
        combinations = product(*(knob.values for knob in self.knobs.values()))
        return [dict(zip(self.knobs, values, strict=True)) for values in combinations]

    @property
    def methods(self) -> list[Method]:
        """Every setting, reference and pair, with random search and all features, each once."""
        shown = [make(**state) for state in self.states for make in (self.setting, self.reference)]
        paired = [labelled(each) for pair in self.pairs.values() for each in pair]
        methods = [ALL_FEATURES, RANDOM, *shown, *paired]
        return [*{(method.name, method.variant): method for method in methods}.values()]
