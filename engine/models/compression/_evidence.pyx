"""From two compression models' probabilities to the evidence for spam."""

from libc.math cimport log

cdef double LARGEST_RATIO = 1e30  # eight of them still fit a double


def total_evidence(const double[::1] chances, double[::1] each=None):
    """The sum over bytes of ln(P as spam / P as ham). The terms go to `each`, if it is given.

    `chances` holds every byte's probability as ham, and after those as spam.
    """
    cdef Py_ssize_t i, length = chances.shape[0] // 2
    cdef double total = 0, product = 1, ratio
    cdef bint itemise = each is not None and each.shape[0] == length
    for i in range(length):
        ratio = chances[length + i] / chances[i]
        if not 1 / LARGEST_RATIO < ratio < LARGEST_RATIO:  # only a damaged model's
            ratio = 1
        if itemise:
            each[i] = log(ratio)
        product *= ratio
        if i & 7 == 7:
            total += log(product)
            product = 1
    return total + log(product)
