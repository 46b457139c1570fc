"""L2-regularised linear classifiers on binary features, by coordinate descent on the dual.

They minimise ½|w|² + C Σ loss(y w·x), with the hinge loss (Hsieh et al. 2008) or the logistic loss
(Yu, Huang and Lin 2011). Throughout, w = Σ α y x. The bias is a feature that every message has.

A fitted model is an open-addressed table of word ids, `keys`, and as many `weights`, then the bias.
"""

from libc.math cimport exp, fabs, log
from libc.stdint cimport int64_t, uint32_t, uint64_t

import numpy as np

cdef enum:
    MOST_PASSES = 1000


cdef inline uint32_t slot_of(uint32_t word, const uint32_t *keys, uint32_t mask) noexcept nogil:
    """The word's slot, or the free one that it would take; any slot if the table is full."""
    cdef uint32_t slot = (word ^ word >> 16) & mask, left = mask
    while keys[slot] and keys[slot] != word and left:
        slot, left = (slot + 1) & mask, left - 1
    return slot


cdef bint place(const uint32_t[::1] words, uint32_t[::1] keys, uint32_t[::1] slots) noexcept nogil:
    """Give every word a slot, unless that would take more than half of the table."""
    cdef Py_ssize_t at, used = 0
    for at in range(words.shape[0]):
        slots[at] = slot_of(words[at], &keys[0], keys.shape[0] - 1)
        used += keys[slots[at]] == 0
        keys[slots[at]] = words[at]
        if 2 * used > keys.shape[0]:
            return False
    return True


cdef inline double logistic_step(
    double *logit, double alpha, double signed_margin, double norm, double c
) noexcept nogil:
    """The α = Cσ(t) at which t + margin + |x|²(α - old α) = 0, by bracketed Newton steps on t."""
    cdef double offset = signed_margin - norm * alpha
    cdef double low = -offset - norm * c, high = -offset
    cdef double t = min(max(logit[0], low), high), share = 0, excess
    for _ in range(100):
        share = 1 / (1 + exp(-t))
        excess = t + offset + norm * c * share
        logit[0] = t
        if fabs(excess) < 1e-8:
            break
        if excess > 0:
            high = t
        else:
            low = t
        t -= excess / (1 + norm * c * share * (1 - share))
        if not low < t < high:
            t = (low + high) / 2
    return c * share


def fit(examples, bint logistic, double c, double tolerance):
    """(keys, weights) for pairs of `word_ids` and whether it is spam."""
    cdef Py_ssize_t count = len(examples), size = 1024
    cdef const uint32_t[::1] words = np.frombuffer(
        b"".join([record for record, _ in examples]), np.uint32
    )
    cdef int64_t[::1] starts = np.cumsum([0] + [len(record) // 4 for record, _ in examples])
    cdef double[::1] signs = np.array([1.0 if spam else -1.0 for _, spam in examples])
    cdef uint32_t[::1] keys, slots = np.empty(words.shape[0], np.uint32)
    cdef bint placed = False
    while size < words.shape[0] // 8:
        size *= 2
    while not placed:
        size *= 2
        keys = np.zeros(size, np.uint32)
        with nogil:
            placed = place(words, keys, slots)

    cdef double[::1] weights = np.zeros(size + 1)
    cdef double[::1] alphas = np.zeros(count), logits = np.full(count, log(1e-8))
    cdef int64_t[::1] order = np.arange(count)
    cdef uint64_t random = 1
    cdef Py_ssize_t turn, other, row, at
    cdef double total, norm, gradient, alpha, step, worst
    with nogil:
        for _ in range(MOST_PASSES):
            worst = 0
            for turn in range(count):
                random = random * 6364136223846793005ULL + 1442695040888963407ULL
                other = turn + <Py_ssize_t>(random >> 33) % (count - turn)
                row, order[other] = order[other], order[turn]
                order[turn] = row
                total, norm = weights[size], starts[row + 1] - starts[row] + 1
                for at in range(starts[row], starts[row + 1]):
                    total += weights[slots[at]]
                total *= signs[row]
                if logistic:
                    alpha = logistic_step(&logits[row], alphas[row], total, norm, c)
                    # What the step does to this message's own margin.
                    gradient = (alpha - alphas[row]) * norm
                else:
                    gradient = total - 1
                    alpha = min(max(alphas[row] - gradient / norm, 0), c)
                if alpha == alphas[row]:
                    continue
                worst = max(worst, fabs(gradient))
                step, alphas[row] = (alpha - alphas[row]) * signs[row], alpha
                weights[size] += step
                for at in range(starts[row], starts[row + 1]):
                    weights[slots[at]] += step
            if worst < tolerance:
                break
    return memoryview(keys.base).cast("B"), memoryview(weights.base).cast("B")


def margin(bytes words not None, const unsigned char[::1] keys, const unsigned char[::1] weights):
    """w·x for one message's `word_ids`."""
    cdef Py_ssize_t size = keys.shape[0] // 4, count = len(words) // 4, at
    if size == 0 or size & (size - 1) or weights.shape[0] != 8 * (size + 1):
        raise ValueError("the keys and weights of a linear model do not match")
    cdef const uint32_t *word = <const uint32_t *><const char *>words
    cdef const uint32_t *key = <const uint32_t *>&keys[0]
    cdef const double *weight = <const double *>&weights[0]
    cdef double total = weight[size]
    cdef uint32_t slot
    with nogil:
        for at in range(count):
            slot = slot_of(word[at], key, size - 1)
            if key[slot] == word[at]:
                total += weight[slot]
    return total
