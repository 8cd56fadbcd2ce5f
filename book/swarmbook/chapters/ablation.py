"""A chapter's ablation: its figure with controls, and its findings in tables."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from swarmbook.chapters import ablations
from swarmbook.chapters.ablation_panels import ALT, Runs, backdrop, draw_setting
from swarmbook.chapters.ablations import ABLATIONS, ALL_FEATURES, LABELS, RANDOM, Knob
from swarmbook.display.explore import Control, Frame, choice, explore, freeze, slider, switch
from swarmbook.display.notebook import escape, markdown, table
from swarmbook.display.style import PURPLE, colour
from swarmfs import datasets
from swarmfs.assessment.measures import Interval
from swarmfs.experiments.protocols import Data, Selection
from swarmfs.experiments.store import load_results
from swarmfs.experiments.tasks import Grid, Method
from swarmfs.names import look_up

MEASURES = {
    "search_score": "own score",
    "test_accuracy": "held-out accuracy",
    "n_selected": "subset size",
}
UNITS = {"search_score": "points", "test_accuracy": "points", "n_selected": "features"}
# For each data set: the runs of a setting, and those that it is compared with.
Pairs = Mapping[str, tuple[Runs, Runs]]


@cache
def _stored() -> Any:
    rows = load_results(ablations.EXPERIMENT).sort_values("run")
    return rows.groupby(["dataset", "optimizer", "variant"])


def own_table(data_file: str, target: str | int | None, groups: Any) -> tuple[Any, Selection]:
    """Read the reader's table, and return it with the protocol that keeps its subjects whole."""
    own = datasets.read_table(data_file, target=target, groups=groups)
    own.require_groups()
    return own, replace(ablations.PROTOCOL, grouped=own.groups is not None)


class Study:
    """One of `ABLATIONS`, on the bundled data sets or on the reader's own table.

    Parameters
    ----------
    name : str
    data_file, target, groups : optional
        The reader's table, as for `read_table`. All its runs are made live.
    live_runs : int
        Splits per setting when the search runs live.
    """

    def __init__(
        self,
        name: str,
        data_file: str | None = None,
        target: str | int | None = None,
        groups: Any = None,
        live_runs: int = 5,
    ) -> None:
        if live_runs < 2:
            raise ValueError(f"An interval needs live_runs of 2 or more, not {live_runs}.")
        self.name, self.ablation = name, look_up("ablation", name, ABLATIONS)
        self.live_runs, self.own = live_runs, data_file is not None
        self.protocol: Selection = ablations.PROTOCOL
        self.tables: dict[str, Any] = {each: each for each in ablations.DATASETS}
        if data_file is not None:
            own, self.protocol = own_table(data_file, target, groups)
            self.tables = {own.name: own}
        self._live, self._data = cache(self._run), cache(self._load)

    def runs(self, dataset: str, method: Method, n: int | None = None) -> Runs:
        """A method's stored runs, or the first n of them. On the reader's table, made now."""
        if self.own:
            return self._live(dataset, method)
        rows = _stored().get_group((dataset, method.name, method.variant))
        return Runs(rows.iloc[:n])

    def _load(self, dataset: str) -> Data:
        return self.protocol.load(self.tables[dataset])

    def _run(self, dataset: str, method: Method) -> Runs:
        (cell,) = Grid(self.protocol, [self.tables[dataset]], [method], self.live_runs).cells()
        data = self._data(dataset)
        seeds = [cell.identity(run, data)["seed"] for run in range(cell.runs)]
        rows = (cell.protocol.run(data, method.select, *each) for each in enumerate(seeds))  # type: ignore[arg-type]
        return Runs(pd.DataFrame(rows))

    def pairs(self, method: Method, other: Method) -> Pairs:
        """The runs of two methods on each data set, for `compare`."""
        return {d: (self.runs(d, method), self.runs(d, other)) for d in self.tables}

    def explore(self) -> None:
        """Display the controls and the four panels."""
        ablation, stored = self.ablation, cache(self.runs)

        def yardsticks(dataset: str, reference: Method, n: int | None) -> dict[str, Any]:
            labels = [ablation.reference, "random search", "all features"]
            methods = zip(labels, [reference, RANDOM, ALL_FEATURES], strict=True)
            return {label: (stored(dataset, m, n), colour(m.name)) for label, m in methods}

        def panels(others: dict, settings: list[Runs]) -> list[Figure]:
            own = "fitness" if "xie_fitness" in ablation.knobs else "score"
            return backdrop(others, settings, shade, own)

        @cache
        def frozen(dataset: str, reference: Method) -> list[Figure]:
            settings = [stored(dataset, method) for method in set(ablation.arms())]
            return [freeze(fig) for fig in panels(yardsticks(dataset, reference, None), settings)]

        def draw(dataset: str, live: bool = self.own, **state: Any) -> Frame:
            method, reference = ablation.arm(**state), ablation.arm(**{**state, **ablation.off})
            runs = self._live(dataset, method) if live else stored(dataset, method)
            others = yardsticks(dataset, reference, self.live_runs if live else None)
            figures = panels(others, [runs]) if live else frozen(dataset, reference)
            draw_setting(figures, runs, [each for each, _ in others.values()], shade)
            source = f"{'Run live on ' * live}{len(runs.rows)} splits of {dataset}"
            if method == reference:
                return Frame(figures, f"{source}. This setting is {ablation.reference} itself.")
            lines = [f"{source}, against {ablation.reference}:"]
            for measure, label in MEASURES.items():
                change = runs.interval(measure, others[ablation.reference][0])
                lines.append(f"{label} {_numbers(change, UNITS[measure])}, {_verdict(change)}")
            return Frame(figures, "\n".join(lines))

        alike = ablation.arm().name == ablation.arm(**ablation.off).name
        shade = PURPLE if alike else colour(ablation.optimizer)
        controls = {name: _control(knob) for name, knob in ablation.knobs.items()}
        controls["dataset"] = choice("data set", [*self.tables])
        live = partial(draw, live=True)
        explore(draw, controls, alt=ALT, live=live, precompute=not self.own, css_class="ablation")

    def findings(self) -> None:
        """Display what the default setting changes.

        A mechanism is judged twice: added to plain PSO, and as one part of its whole swarm.
        """
        ablation = self.ablation
        against = self.pairs(ablation.arm(), ablation.arm(**ablation.off))
        alone = self.name in LABELS
        markdown(compare(f"{'Added to' if alone else 'Against'} {ablation.reference}", against))
        if alone:
            whole, name = ABLATIONS[ablation.optimizer], ablation.optimizer.upper()
            pairs = self.pairs(whole.arm(), whole.arm(**ablation.off))
            markdown(compare(f"Inside {name}, against {name} without it", pairs))


def compare(title: str, pairs: Pairs) -> str:
    """Return a Markdown table of paired differences: a row per data set, a column per measure."""
    rows = [
        {"data set": escape(dataset)}
        | {label: cell(runs.interval(measure, other)) for measure, label in MEASURES.items()}
        for dataset, (runs, other) in pairs.items()
    ]
    n = len(next(iter(pairs.values()))[0].rows)
    title = f"**{title}** ({n} splits; scores in points, sizes in features)"
    return f"{title}\n\n{table(pd.DataFrame(rows))}"


def cell(change: Interval) -> str:
    """A difference and its interval as Markdown, in bold if the interval leaves out 0."""
    return f"**{_numbers(change)}**" if _verdict(change) != _NONE else _numbers(change)


_NONE = "no measurable effect"


def _verdict(change: Interval) -> str:
    return "higher" if change.low > 0 else "lower" if change.high < 0 else _NONE


def _numbers(change: Interval, unit: str = "") -> str:
    mean = _signed(change.mean if _verdict(change) != _NONE else round(change.mean, 1))
    parts = [mean, unit, f"({_signed(change.low)}\xa0to\xa0{_signed(change.high)})"]
    return " ".join(filter(None, parts)).replace("-", "−")


def _signed(value: float) -> str:
    """One decimal, or as many as it takes to show on which side of 0 the value lies."""
    if round(value, 1):
        return f"{value:+.1f}"
    return np.format_float_positional(value, 1, fractional=False, sign=True) if value else "0.0"


def _control(knob: Knob) -> Control:
    if knob.options == (False, True):
        return switch(knob.label, knob.default)
    return slider(knob.label, knob.options, knob.default)
