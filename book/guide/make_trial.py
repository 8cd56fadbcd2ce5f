"""Write a made-up study, trial.xlsx: 40 patients, 3 samples each, 5,000 measurements.

next_month.xlsx has 4 more patients, without their diagnosis.
"""

import numpy as np
import pandas as pd


def make_trial(n_patients=40, n_measurements=5000, seed=0):
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(n_patients), 3)
    ill = np.arange(n_patients) % 2

    # A patient's samples resemble each other. Only the first 8 measurements follow the illness.
    level = rng.normal(size=(n_patients, n_measurements))
    level[:, :8] += 2 * ill[:, None]
    values = level[patient] + rng.normal(scale=0.5, size=(len(patient), n_measurements))
    values[rng.random(values.shape) < 0.03] = np.nan

    about = {
        "sample_id": [f"S{row + 101}" for row in range(len(patient))],
        "patient": [f"P{number + 1:02}" for number in patient],
        "diagnosis": np.array(["healthy", "ill"])[ill[patient]],
        "age": (rng.integers(35, 70, n_patients) + 5 * ill)[patient],
        "site": rng.choice(["north", "south", "east"], n_patients)[patient],
    }
    names = [f"m{j + 1:04}" for j in range(n_measurements)]
    return pd.concat([pd.DataFrame(about), pd.DataFrame(values.round(3), columns=names)], axis=1)


if __name__ == "__main__":
    make_trial().to_excel("trial.xlsx", index=False)
    later = make_trial(44, seed=1).tail(12).drop(columns="diagnosis")
    later.to_excel("next_month.xlsx", index=False)
