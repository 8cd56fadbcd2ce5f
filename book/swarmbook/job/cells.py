"""Showing a job's text, tables and errors in its notebook."""

import pandas as pd
from IPython.core.getipython import get_ipython

from swarmbook.display.notebook import escape, markdown, table
from swarmbook.job.report import SHOWN


def say(*blocks: str | list[str] | pd.DataFrame, bold: bool = False) -> None:
    """Display paragraphs, lists and tables of plain text. None of it is read as Markdown."""
    parts = []
    for block in blocks:
        if isinstance(block, str):
            parts.append(f"**{escape(block)}**" if bold else escape(block))
        elif isinstance(block, list):
            parts.append("\n".join(f"- {escape(line)}" for line in block))
        else:
            parts.append(table(block[:SHOWN].map(escape).rename(columns=escape)))
            if len(block) > SHOWN:
                parts.append(f"The report lists all {len(block):,}.")
    markdown("\n\n".join(filter(None, parts)))


def shorten_errors() -> None:
    """Show an error's message without its traceback. ``%xmode Context`` brings that back."""
    if (shell := get_ipython()) is not None:
        shell.InteractiveTB.set_mode("Minimal")
