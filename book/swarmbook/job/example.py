"""A finished run and a new file, so that ``apply_panel.ipynb`` has something to show."""

import atexit
import json
import shutil
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from sklearn.model_selection import train_test_split

from swarmbook.job.panel import FORMAT_VERSION
from swarmbook.job.parameters import is_blank
from swarmfs import SwarmSelector, load_dataset


def files_or_example(results: Any, data: Any) -> tuple[Any, Any]:
    """The run's folder and the new file. If neither is given, an example of each."""
    if is_blank(results) != is_blank(data):
        raise ValueError("Give both results, a finished run's folder, and data, the new file.")
    if not is_blank(results):
        return results, data
    folder = Path(mkdtemp())
    atexit.register(shutil.rmtree, folder)
    return _make_example(folder)


def _make_example(folder: Path) -> tuple[Path, Path]:
    """Choose 8 genes on 58 tumours of khan_83. The other 25 make a file of just those genes."""
    table = load_dataset("khan_83")
    rows, target = table.X.join(table.y), table.y.name
    old, new = train_test_split(rows, test_size=25, stratify=table.y, random_state=0)
    selector = SwarmSelector(max_features=8, max_evaluations=300, random_state=0)
    genes = selector.fit(old[table.X.columns], old[target]).get_feature_names_out().tolist()

    settings = {"data": "khan_83", "target": target, "groups": None, "task": "classification"}
    settings |= {"model": "knn", "estimator": "", "scoring": "accuracy", "seed": 0}
    record = {"format_version": FORMAT_VERSION, "features": genes, "settings": settings}
    (folder / "subset.json").write_text(json.dumps(record))
    old[[*genes, target]].to_parquet(folder / "reduced.parquet", index=False)
    new[[*genes[::-1], target]].rename("T{}".format).to_csv(
        folder / "new_tumours.csv", index_label="sample_id"
    )
    return folder, folder / "new_tumours.csv"
