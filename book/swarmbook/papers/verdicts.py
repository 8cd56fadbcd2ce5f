"""How a claim is judged. One rule serves every claim, and it was fixed before any run was seen.

A claim is split into cases that hold or fail, such as one per data set and rival. We count the
share of cases that hold in our runs, and the share that hold in the paper's own tables. `chance`
is the share expected if all methods were alike. Then

    agreement = (our share − chance) / (the paper's share − chance).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from swarmbook.papers.reported import load_reported
from swarmbook.papers.results import Results

REPRODUCED, PARTLY = 0.8, 1 / 3  # the least agreement for each verdict
Experiments = Mapping[str, Results]


def verdict(share: float, paper_share: float, chance: float) -> str:
    """The rule.

    Examples
    --------
    >>> [verdict(share, paper_share=1, chance=0.5) for share in (0.9, 0.7, 0.6)]
    ['reproduced', 'partly reproduced', 'not reproduced']
    """
    agreement = round((share - chance) / (paper_share - chance), 9)
    if agreement >= REPRODUCED:
        return "reproduced"
    return "partly reproduced" if agreement >= round(PARTLY, 9) else "not reproduced"


class Gathered(NamedTuple):
    """Our table over the data sets that are whole, if any; their number; and the cells missing."""

    table: pd.DataFrame | None
    sets: int
    missing: int


@dataclass(frozen=True)
class Evidence:
    """The runs that a claim rests on, our table from them, and the paper's table, if printed."""

    runs: Callable[[Experiments], Results]
    table: Callable[[Results], pd.DataFrame]
    printed: str | None = None

    def gather(self, experiments: Experiments) -> Gathered:
        results = self.runs(experiments)
        whole = results.complete()
        table = None if whole.rows.empty else self.table(whole)
        return Gathered(table, whole.rows["dataset"].nunique(), (~results.cells["whole"]).sum())


@dataclass(frozen=True)
class Claim:
    """A paper's claim in our words, and how it is tested.

    `cases` turns a table, ours or the paper's, into booleans; `case` says what one of them means.
    A claim without `evidence` is not testable, and `limits` says why. A `calibrated` claim rests
    on a table that guided one of our readings, so agreeing with it is no reproduction.
    """

    source: str
    text: str
    limits: str
    case: str = ""
    evidence: Evidence | None = None
    cases: Callable[[pd.DataFrame], Any] = np.asarray
    chance: float = 0.5
    calibrated: bool = False

    def paper_cases(self) -> np.ndarray:
        """Where the paper prints no table, it claims every case."""
        if self.evidence is None or self.evidence.printed is None:
            return np.ones(1, bool)
        return np.ravel(self.cases(load_reported(self.evidence.printed)))

    def judge(self, gathered: Gathered) -> dict[str, Any]:
        """The verdict and its counts. With cells missing, `so_far` is what the rest would give."""
        table, sets, missing = gathered
        paper_share = self.paper_cases().mean()
        found = {"verdict": "runs missing", "missing": missing, "paper_share": paper_share}
        if table is None:
            return found
        ours = np.ravel(self.cases(table.copy()))
        outcome = verdict(ours.mean(), paper_share, self.chance)
        if self.calibrated and outcome != "not reproduced":
            outcome = "calibrated" if outcome == "reproduced" else "calibrated, in part"
        counts = {"held": ours.sum(), "cases": len(ours), "sets": sets}
        return found | counts | {"so_far" if missing else "verdict": outcome}


def judge_all(claims: list[Claim], experiments: Experiments) -> pd.DataFrame:
    """One row per claim."""
    gather = cache(lambda evidence: evidence.gather(experiments))
    wording = ("source", "text", "case", "chance", "limits")
    rows = [
        {key: getattr(claim, key) for key in wording}
        | (claim.judge(gather(claim.evidence)) if claim.evidence else {"verdict": "not testable"})
        for claim in claims
    ]
    found = ["verdict", "so_far", "held", "cases", "paper_share", "sets", "missing"]
    counts = dict.fromkeys(["held", "cases", "sets", "missing"], "Int64")
    return pd.DataFrame(rows, columns=[*wording, *found]).astype(counts)
