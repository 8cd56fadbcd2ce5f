"""What the pages on the two papers share: our figures beside theirs, and the verdicts as text."""

import html
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from swarmbook.comparison.plots import MUTED
from swarmbook.display.notebook import escape, markdown, table
from swarmbook.display.style import GREEN, GREY, INK, ORANGE, PANEL, VERMILION, colour, figure
from swarmbook.papers.reported import RIVALS, SWARMS, titled
from swarmbook.papers.verdicts import CALIBRATED, VERDICTS, Claim, Topic

_SIGNS = dict(zip([*VERDICTS, *CALIBRATED], "●◐○■◧□", strict=True))
_COLOURS = dict(zip(VERDICTS, (GREEN, ORANGE, VERMILION), strict=True))


def is_whole(*conditions: bool) -> bool:
    """Whether a page has the book's own runs, all of them. If not, say what it leaves out."""
    if all(conditions):
        return True
    markdown(
        "*These are not the book's runs, or not all of them. So this page shows their results "
        "alone, without the paper's figures or our conclusions.*"
    )
    return False


def written(values: pd.DataFrame, form: str) -> pd.DataFrame:
    """Numbers as text. The form "p" is for p-values, and "g" gives three digits."""

    def write(value: float) -> str:
        if form == "p":
            return "< 0.001" if value < 0.001 else f"{value:.3f}"
        if form == "g":
            return f"{float(f'{value:.3g}'):,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
        return format(value, form)

    return values.map(write, "ignore").astype(object)


def beside(ours: pd.DataFrame, papers: pd.DataFrame, form: str) -> pd.DataFrame:
    """Each of our figures, with the paper's in brackets if it has one."""
    brackets = " (" + written(papers.reindex_like(ours), form) + ")"
    return written(ours, form) + brackets.fillna("")


def folded(title: str, tables: Mapping[str, pd.DataFrame]) -> str:
    """Markdown for tables of text, each under its caption, that open with a click on the title."""
    parts = (
        f"**{caption}**\n\n{table(text.rename(escape).rename(columns=escape))}"
        for caption, text in tables.items()
    )
    return "\n\n".join([f"<details><summary>{html.escape(title)}</summary>", *parts, "</details>"])


def lead_plot(means: pd.DataFrame, title: str, limits: tuple[float, float]) -> Figure:
    """A dot per method and set, measured from the rivals' mean. The swarms have colour."""
    points = titled(100 * means.sub(means[RIVALS].mean(axis=1), axis=0))
    fig, ax = figure((PANEL[0], 3.9))
    sns.stripplot(points[RIVALS].T, orient="y", palette=[MUTED] * len(points), jitter=0, ax=ax)
    ax.plot([], "o", color=MUTED, markersize=5, label="rivals")
    for name, marker, offset in zip(SWARMS, "os", (-0.17, 0.17), strict=True):
        y = np.arange(len(points)) + offset
        ax.plot(points[name], y, marker, color=colour(name), label=name.upper(), zorder=4)
    ax.set_ylim(len(points) - 0.4, -0.6)
    ax.axvline(0, color=INK, linewidth=0.8)
    ax.set(title=title, xlim=limits, xlabel="points above the rivals' mean", ylabel="")
    fig.legend(loc="outside lower center", ncols=3)
    return fig


def sign(verdict: str) -> str:
    """A verdict's mark, in its colour."""
    return f'<span style="color:{_COLOURS.get(verdict, GREY)}">{_SIGNS.get(verdict, "–")}</span>'


def changes(verdicts: Iterable[str]) -> bool:
    """Whether one claim's verdicts differ in grade, calibrated or not."""
    return len({[*_SIGNS].index(each) % len(VERDICTS) for each in verdicts if each in _SIGNS}) > 1


def report(topic: Topic, found: pd.DataFrame, paper: str) -> str:
    """Markdown for a topic's verdicts: a table of them, then each claim under its own anchor."""
    parts = [f"### {topic.title}", topic.limits]
    judged = found.dropna(subset="agreement")
    if len(judged):
        links = f'<a href="#{paper}-' + judged["claim"] + '">' + judged["claim"] + "</a>. "
        marks = judged["verdict"].map(sign) + "&nbsp;" + judged["agreement"].map("{:z.2f}".format)
        cells = judged.assign(claim=links + judged["text"], mark=marks)
        cells = cells.pivot_table("mark", "claim", "reading", "first", sort=False)
        parts.append(table(cells))
    for claim in topic.claims:
        parts.append(_account(claim, found[found["claim"] == claim.number], paper))
    return "\n\n".join(parts)


def _account(claim: Claim, found: pd.DataFrame, paper: str) -> str:
    source = f"[{claim.evidence.source}]({claim.evidence.link})"
    lines = [
        f'<span id="{paper}-{claim.number}"></span>**{claim.number}. {claim.text}** ({source})',
        "",
    ]
    for _, same in found.groupby(["verdict", "held", "cases"], sort=False, dropna=False):
        row, readings = same.iloc[0], "; ".join(same["reading"].dropna())
        line = f"- {sign(row.verdict)} **{row.verdict.capitalize()}**"
        line += f" ({readings}). " if readings else ". "
        if pd.notna(row.agreement):
            line += (
                f"{row.held:.0f} of {row.cases:.0f} cases hold, {row.held / row.cases:.0%} against "
                f"the paper's {row.paper:.0%}: agreement {row.agreement:z.2f}."
            )
        lines.append(line)
    warning = "**This verdict changes with the reading.** " * changes(found["verdict"])
    counted = f"The cases: {claim.counted}. Chance gives {100 * claim.chance:.3g}%. "
    return "\n".join([*lines, "", warning + counted * bool(claim.counted) + claim.note])
