"""The measures of the TREC spam track. Rates here are fractions; results state them as percent."""

import math

import numpy as np
from msgspec import Struct

from .corpus import Flags, Floats, Indices

RESAMPLES = 1_000
CELLS_AT_ONCE = 1 << 21  # bounds the memory of a bootstrap


class Roc(Struct, frozen=True):
    """The errors of flagging every score at or above each threshold, from flagging nothing on."""

    thresholds: Floats
    hm: Floats
    sm: Floats

    @property
    def area_above(self) -> float:
        """1 − AUC: the chance that a ham outscores a spam, with a tie as half."""
        return float(np.trapezoid(self.sm, self.hm))

    def sm_at(self, hm: float) -> float:
        """The least spam missed by any threshold that flags at most this share of ham."""
        return float(self.sm[np.searchsorted(self.hm, hm, "right") - 1])


def roc(scores: Floats, labels: Flags) -> Roc:
    thresholds, ranks = np.unique(-scores, return_inverse=True)
    ham, spam = (
        np.bincount(ranks[side] + 1, minlength=len(thresholds) + 1).cumsum()
        for side in (~labels, labels)
    )
    return Roc(np.append(np.inf, -thresholds), ham / ham[-1], (spam[-1] - spam) / spam[-1])


def lam(false_positives: int, ham: int, false_negatives: int, spam: int) -> float:
    """The logistic average of hm and sm. A lone count of none, or of all, is moved by a half."""
    if false_positives == false_negatives == 0:
        return 0.0

    def logit(errors: float, total: int) -> float:
        errors = min(max(errors, 0.5), total - 0.5)
        return math.log(errors / (total - errors))

    return 1 / (1 + math.exp(-(logit(false_positives, ham) + logit(false_negatives, spam)) / 2))


def levels(scores: Floats, labels: Flags) -> Indices:
    """Ranks that merge neighbouring scores of one class, which no comparison tells apart."""
    ranks = np.unique(scores, return_inverse=True)[1]
    has_ham, has_spam = (
        np.bincount(ranks[side], minlength=ranks.max() + 1) > 0 for side in (~labels, labels)
    )
    steps = (has_spam[1:] != has_spam[:-1]) | (has_ham[1:] != has_ham[:-1])
    steps |= (has_ham & has_spam)[1:]
    merged: Indices = np.append(0, steps.cumsum())[ranks]
    return merged


def resampled_areas(methods: list[Floats], labels: Flags, seed: int) -> Floats:
    """1 − AUC of each method (rows) on the same bootstrap resamples of ham and of spam (columns).

    Drawing messages is drawing counts for the cells of messages that rank alike under every
    method. A good filter leaves few cells, so the time hardly grows with the corpus.
    """
    random = np.random.default_rng(seed)
    ranked = np.stack([levels(scores, labels) for scores in methods], axis=1)
    ham_cells, ham_sizes = np.unique(ranked[~labels], axis=0, return_counts=True)
    spam_cells, spam_sizes = np.unique(ranked[labels], axis=0, return_counts=True)
    areas = np.empty((len(methods), RESAMPLES))
    step = max(1, CELLS_AT_ONCE // (len(ham_sizes) + len(spam_sizes)))
    for start in range(0, RESAMPLES, step):
        count = min(step, RESAMPLES - start)
        ham, spam = (
            random.multinomial(sizes.sum(), sizes / sizes.sum(), count)
            for sizes in (ham_sizes, spam_sizes)
        )
        for method in range(len(methods)):
            order = np.argsort(spam_cells[:, method])
            below = np.pad(spam[:, order].cumsum(axis=1), ((0, 0), (1, 0)))
            under, up_to = (
                below[:, np.searchsorted(spam_cells[order, method], ham_cells[:, method], side)]
                for side in ("left", "right")
            )
            areas[method, start : start + count] = (ham * (under + up_to)).sum(axis=1) / 2
    areas /= ham_sizes.sum() * spam_sizes.sum()
    return areas


def limits(resampled: Floats) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.quantile(resampled, (0.025, 0.975))
    return float(low), float(high)


def p_value(differences: Floats) -> float:
    """Two-sided: how often a resampled difference reaches or crosses zero."""
    crossings = min((differences <= 0).sum(), (differences >= 0).sum())
    return min(1.0, 2 * (int(crossings) + 1) / (len(differences) + 1))
