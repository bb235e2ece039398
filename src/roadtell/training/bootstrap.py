"""How much AP would vary on other videos like these. Whole videos are drawn, since their steps are alike."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from roadtell.arrays import Floats, Ints
from roadtell.training.metrics import ScoredVideo

RESAMPLES = 1000
_AT_ONCE = 100


def draws(videos: int) -> Ints:
    """(resamples, videos): how often each video is drawn. Always the same, so that two models' results are paired."""
    return np.random.default_rng(0).multinomial(videos, np.full(videos, 1 / videos), RESAMPLES)


def resampled_aps(videos: Sequence[ScoredVideo], counts: Ints) -> Floats:
    """(resamples, labels), NaN where a label was not drawn. One sort serves all of them."""
    truth, scores = (np.concatenate([getattr(video, name) for video in videos]) for name in ("truth", "scores"))
    owners = np.repeat(np.arange(len(videos)), [len(video.truth) for video in videos])
    aps = np.full((len(counts), truth.shape[1]), np.nan)
    for column, (on, values) in enumerate(zip(truth.T, scores.T, strict=True)):
        # Precision matters only at the scores of positives, so each row counts at the first that it reaches.
        levels = np.unique(-values[on == 1])
        ranks, shape = levels.searchsorted(-values), (len(levels) + 1, len(videos))
        hits, rows = (
            csr_array((np.ones(kept.sum()), (ranks[kept], owners[kept])), shape) for kept in (on == 1, on >= 0)
        )
        for start in range(0, len(counts), _AT_ONCE):
            found, seen = (table @ counts[start : start + _AT_ONCE].T for table in (hits, rows))
            with np.errstate(invalid="ignore"):
                precision = np.nan_to_num(found.cumsum(0) / seen.cumsum(0))
                aps[start : start + _AT_ONCE, column] = (precision * found).sum(0) / found.sum(0)
    return aps


def mean_by_resample(aps: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.nansum(aps, axis=1) / (~np.isnan(aps)).sum(1)


def interval(values: Floats, videos: int) -> list[float] | None:
    """The middle 95%. One video says nothing about others."""
    known = values[~np.isnan(values)]
    return np.percentile(known, [2.5, 97.5]).round(3).tolist() if videos > 1 and len(known) else None
