"""The papers' printed tables, and how their data sets relate to ours."""

import pandas as pd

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
# Our copy differs from the paper's, so only the order of methods is compared.
OTHER_COPIES = ("micromass", "activity_sample", "facial", "ionosphere_33")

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
