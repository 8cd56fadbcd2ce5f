"""The scalers that only shift and stretch each column, so that one fit serves every subset."""

from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from swarmfs.fitness.subsets import Floats


def only_rescales(scaler: Any) -> bool:
    """Whether `scaler` is one of them."""
    kinds = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler
    return type(scaler) in kinds and not getattr(scaler, "clip", False)


def scales(scaler: Any, n_columns: int) -> Floats:
    """What a fitted scaler, or None, multiplies each column by."""
    scale = getattr(scaler, "scale_", None)
    scale = np.ones(n_columns) if scale is None else scale.astype(float)
    return scale if isinstance(scaler, MinMaxScaler) else 1 / scale
