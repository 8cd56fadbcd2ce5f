"""The papers' printed tables, and how their data sets and methods relate to ours."""

import pandas as pd

from swarmbook.comparison.tables import means_of
from swarmbook.runs import with_method
from swarmfs.experiments.store import DATA

# Our name for each set of Xie's Table 2, in its order.
XIE_SETS = {
    "Crohn": "chowdary",
    "Myeloma": "chiaretti",
    "Arcene": "arcene",
    "MicroMass": "micromass",
    "Parkinsons": "parkinsons_speech",
    "Activity": "activity_sample",
    "Voice": "voice",
    "Facial Expression": "facial",
    "Seizure": "seizure",
    "ALL": "sonar",
    "Heart": "heart_72",
    "Ionosphere": "ionosphere_33",
    "Wdbc": "wdbc",
}
# Other data of a like shape. They are never compared with the paper's numbers.
STAND_INS = ("chowdary", "chiaretti", "sonar")
TEN = [name for name in XIE_SETS.values() if name not in STAND_INS]

SWARMS = ["psova1", "psova2"]
CLASSICAL = ["pso", "de", "sca", "da", "gwo"]
RIVALS = [
    *CLASSICAL,
    *("cso", "hpso-ssm", "bpso", "mbpso", "catfish-bpso"),
    *("gpso", "mpsoelm", "mfopso", "bbpsova", "alpso"),
]
# The columns of Xie's Tables 10 and 11, from PSO to each full swarm.
LADDERS = {name: ["pso", f"{name} 1", f"{name} 1+2", f"{name} 1+2+3", name] for name in SWARMS}

# The methods of Bajer's Tables 2 and 3; the settings of Table 4; and Tables 5 and 6, after tuning.
SEVEN = ["abc", "de", "sga", "pso", "sca", "woa", "jaya"]
FAMILIES = [
    ["pso", "pso c1=2.0412", "pso c1=0.95"],
    *([f"{n} N=20", n, f"{n} N=50", f"{n} N=70", f"{n} N=100"] for n in ("sca", "woa")),
]
TUNED = ["abc", "de", "mu-plus-lambda", "pso c1=2.0412", "sca N=70", "woa N=70", "jaya"]

# Our name for each set of Bajer's Table 1, in its order.
BAJER_SETS = {
    "QSAR biodegradation": "qsar_biodegradation",
    "Connectionist Bench": "connectionist_bench",
    "Hill-Valley": "hill_valley",
    "Ionosphere": "ionosphere",
    "Sonar": "sonar",
    "Dermatology": "dermatology",
    "Image Segmentation": "image_segmentation",
    "Libras Movement": "libras_movement",
    "Musk (Version 1)": "musk1",
    "Parkinsons": "parkinsons",
    "Statlog (Vehicle Silhouettes)": "vehicle",
    "LSVT Voice Rehabilitation": "lsvt",
    "Urban Land Cover": "urban_land_cover",
    "Wine": "wine",
}


def load_reported(name: str, *, as_printed: bool = False) -> pd.DataFrame:
    """A table from ``data/reported``, such as "xie2021_table4".

    Unless `as_printed`, data sets get our names, and those that we do not have are left out.
    """
    table = pd.read_csv(DATA / "reported" / f"{name}.csv", keep_default_na=False)
    if as_printed or "dataset" not in table:
        return table
    table["dataset"] = table["dataset"].replace(XIE_SETS if "xie" in name else BAJER_SETS)
    return table[~table["dataset"].isin(STAND_INS)] if "xie" in name else table


def printed(name: str, value: str = "mean") -> pd.DataFrame:
    """One of Xie's tables with a row per data set and a column per method, as `means_of` has."""
    table = load_reported(name)
    table = with_method(table if "variant" in table else table.assign(variant="default"))
    return means_of(table, value)


def printed_summary(number: int) -> pd.DataFrame:
    """Bajer's Table 2, 4 or 5, with a row per method."""
    table = load_reported(f"bajer2020_table{number}")
    methods = with_method(table)["method"] if "variant" in table else table["optimizer"]
    if number == 5:  # it names a tuned method by its optimiser alone
        methods = methods.map({method.split()[0]: method for method in TUNED})
    return table.set_index(methods.rename("method")).select_dtypes("number")


def titled(frame: pd.DataFrame) -> pd.DataFrame:
    """Give Xie's data sets the paper's names, in the index or the column `dataset`."""
    titles = {ours: name for name, ours in XIE_SETS.items()}
    titles |= {name: f"{name} (for {titles[name]})" for name in STAND_INS}
    if "dataset" in frame:
        return frame.assign(dataset=frame["dataset"].replace(titles))
    return frame.rename(titles)
