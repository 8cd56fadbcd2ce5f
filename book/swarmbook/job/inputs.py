"""The job's table, and its external cohort."""

from pathlib import Path
from typing import Any

import pandas as pd

from swarmbook.job.parameters import USE_RAW, flag, is_blank, items, read_as, whole
from swarmfs.datasets import Table, load_dataset, read_table

# The notebooks' parameters that are options of `read_table`: for new rows, and for a first table.
REREADING = (
    *("target", "samples", "sheet", "transpose", "header", "decimal", "encoding", "missing"),
    "skip_lines",
)
READING = (*REREADING, "groups", "drop", "features", "text", "group_pattern", "skip_unlabelled")


def read_input(data: Any, **options: Any) -> Table:
    """Load a data set by name, or read a file with `read_table`'s options as papermill gives them.

    Raises
    ------
    ValueError
        If a column looks like a repeating subject identifier, and ``groups`` neither names nor
        declines it.
    """
    if is_blank(data):
        raise ValueError("data must be the name of a data set or the path of a file.")
    options = _options(options)
    path = Path(str(data)).expanduser()
    if not (path.is_file() or path.suffix or path.name != str(data)):
        table = load_dataset(str(data))
        own = {"target": table.y.name, "groups": getattr(table.groups, "name", None)}
        if refused := [name for name, value in options.items() if value != own.get(name)]:
            raise ValueError(
                f"{', '.join(refused)} can be given only with a file, and there is no file "
                f"{str(data)!r} in {str(Path.cwd())!r}. A named data set is ready as it is."
            )
        return table

    table = read_table(path, **options)
    for role in ("target", "groups"):
        if meant := read_as(options.get(role), [*table.X, *table.left_out]):
            raise ValueError(f"{role}={options[role]} may mean the column {meant[0]!r}. {USE_RAW}")
    table.require_groups()
    return table


def _options(given: dict[str, Any]) -> dict[str, Any]:
    return {
        name: _option(name, value)
        for name, value in given.items()
        if not is_blank(value) or (name == "missing" and value)  # "none" may mark a missing cell
    }


def _option(name: str, value: Any) -> Any:
    if name in ("transpose", "header", "skip_unlabelled"):
        return flag(name, value)
    if name == "skip_lines":
        return [whole(name, line, 1) for line in items(value)]
    if name == "missing":
        return items(value) or [value]
    if name in ("drop", "features", "text"):
        return [_key(each) for each in items(value)]
    if name in ("groups", "target") and str(value).lower() == "false":
        return False
    return _key(value) if name in ("target", "groups", "sheet") else str(value)


def _key(value: Any) -> str | int:
    return value if type(value) is int else str(value)


def read_cohort(path: Any, table: Table, classify: bool, **options: Any) -> Table:
    """Read new rows with some or all of the columns of `table`, and note any that are not new."""
    cohort = read_table(str(path), like=table, **_options(options))
    if classify and cohort.y is not None and (unseen := set(cohort.y) - set(table.y)):
        raise ValueError(
            f"{cohort.name} has classes that {table.name} lacks, so no model can predict them: "
            f"{sorted(unseen, key=str)[:10]}."
        )
    if copies := n_copies(cohort, table):
        cohort.notes.append(f"Rows also in {table.name}, which flatter any score: {copies:,}.")
    if cohort.groups is not None and table.groups is not None:
        both = set(cohort.groups) & set(table.groups)
        if both:
            cohort.notes.append(
                f"Labels of {cohort.groups.name!r} that are in both tables: {len(both):,}. If they "
                "are the same subjects, the score is too high."
            )
    return cohort


def n_copies(cohort: Table, table: Table) -> int:
    """How many of the cohort's rows are also in the table."""
    pair = cohort.X, table.X[cohort.X.columns]
    rows, known = (pd.util.hash_pandas_object(X, index=False) for X in pair)
    # Where a table's own rows repeat, as with a few yes-or-no columns, a match means nothing.
    varied = known.nunique() > 0.9 * len(known) and cohort.X.shape[1] > 1
    return int(rows.isin(known).sum()) if varied else 0
