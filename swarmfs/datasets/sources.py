"""Readers of the sets' published files. A recipe in catalogue.toml names one as its ``reader``."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from swarmfs.datasets.reading.reader import read_table
from swarmfs.datasets.table import Table


def tables(*paths: Path, **options: Any) -> Table:
    """Files that `read_table` reads, one below the other."""
    parts = [read_table(path, **options) for path in paths]
    X, y = (pd.concat([getattr(p, name) for p in parts], ignore_index=True) for name in "Xy")
    return Table(X, y, parts[0].groups)


def r_list(path: Path) -> Table:
    """An R file with a list of the same name: the matrix ``x`` and the classes ``y``."""
    import rdata

    content = rdata.read_rda(path, default_encoding="utf-8")[path.stem]
    x = content["x"]  # a matrix with named columns arrives as xarray's kind of array
    X = pd.DataFrame(x.to_pandas() if hasattr(x, "to_pandas") else x).reset_index(drop=True)
    return Table(X, pd.Series(content["y"]).astype(str).str.removesuffix(".0"))


def activity(X: Path, y: Path, features: Path, all_classes: Path, all_subjects: Path) -> Table:
    """The copy is a tenth of the rows and names no subjects. Repeating its split finds them."""
    from sklearn.model_selection import train_test_split

    subjects, classes = (np.loadtxt(path, int) for path in (all_subjects, all_classes))
    groups, _ = train_test_split(subjects, train_size=0.1, random_state=42, stratify=classes)
    number, name = np.loadtxt(features, str, unpack=True)
    names = pd.Series(name).str.replace(",", "_")
    names = names.mask(names.duplicated(keep=False), names + "_" + pd.Series(number))
    return Table(pd.DataFrame(np.load(X), columns=names), pd.Series(np.load(y)), pd.Series(groups))


def facial(points: Path, targets: Path) -> Table:
    """Each row begins with a timestamp, which has no heading and is left out."""
    X = pd.read_csv(points, sep=" ").reset_index(drop=True)
    return Table(X.add_prefix("p"), pd.Series(np.loadtxt(targets, int)))


def cleveland(path: Path, fields: str, complete: str = "") -> Table:
    """The patients with heart disease. `complete` lists fields to keep, with medians in gaps."""
    records = np.reshape(path.read_text("ascii").split(), (-1, len(fields.split())))
    table = pd.DataFrame(records, columns=fields.split()).drop(columns=["id", "ccf", "name"])
    X = table[table["num"] != "0"].astype(float)
    y = X.pop("num").astype(int)
    if complete:
        X = X[complete.split()].replace(-9, np.nan)
        X = X.fillna(X.median())
    return Table(X, y)


def seizure(path: Path) -> Table:
    """Every row of a seizure, and equally many drawn from the four other states."""
    table = pd.read_csv(path, index_col=0)
    rng, y = np.random.default_rng(0), table["y"].to_numpy()
    drawn = [rng.choice(np.flatnonzero(y == state), 575, replace=False) for state in (2, 3, 4, 5)]
    X = table.iloc[np.sort(np.concatenate([np.flatnonzero(y == 1), *drawn]))]
    recordings = pd.factorize(X.index.str.split(".", n=1).str[1])[0] + 1
    return Table(X.drop(columns="y"), X["y"], pd.Series(recordings))
