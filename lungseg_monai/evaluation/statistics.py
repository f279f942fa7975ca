"""Confidence intervals and tests of significance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CONFIDENCE = 0.95
RESAMPLES = 2000
BOOTSTRAP_SEED = 0


def bootstrap_intervals(values: np.ndarray, patients: Sequence[str]) -> np.ndarray:
    """Return (low, high) for the mean of each column of `values`, which has a row a film.

    Patients are resampled whole, since one patient's films are alike. NaN marks an unknown value,
    and the interval of a column that fewer than two patients have.
    """
    names, patient_of_film = np.unique(patients, return_inverse=True)
    known = ~np.isnan(values)
    totals = np.zeros((len(names), 2 * values.shape[1]))
    np.add.at(totals, patient_of_film, np.hstack([np.where(known, values, 0), known]))

    random = np.random.default_rng(BOOTSTRAP_SEED)
    draws = (random.integers(len(names), size=len(names)) for _ in range(RESAMPLES))
    sums, counts = np.hsplit(
        np.array([np.bincount(draw, minlength=len(names)) @ totals for draw in draws]), 2
    )

    intervals = np.full((values.shape[1], 2), np.nan)
    for column in np.flatnonzero(np.count_nonzero(np.hsplit(totals, 2)[1], axis=0) > 1):
        drawn = counts[:, column] > 0
        means = sums[drawn, column] / counts[drawn, column]
        intervals[column] = np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return intervals


class PairedTest(NamedTuple):
    difference: float
    low: float
    high: float
    t: float
    p: float


def paired_t_test(first: Sequence[float], second: Sequence[float]) -> PairedTest:
    """Test, two-sided, whether the mean of `first` − `second` is 0. Needs two pairs or more."""
    from scipy.stats import ttest_rel

    differences = np.subtract(first, second)
    mean = float(differences.mean())
    if np.ptp(differences) < 1e-12:  # no variance, where SciPy warns or gives NaN
        return PairedTest(
            mean, mean, mean, float(np.copysign(np.inf, mean)) if mean else 0.0, float(not mean)
        )
    result = ttest_rel(first, second)
    low, high = result.confidence_interval(CONFIDENCE)
    return PairedTest(mean, float(low), float(high), float(result.statistic), float(result.pvalue))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct p-values for being several (Holm 1979), and return them in the order given."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1).tolist()
