"""The weights of a table's examples: by class, by fold and by AdaBoost. 0 leaves one out.

Each is a multiple of GRAIN, so that sums of them are exact and can be subtracted again.
"""

from libc.math cimport ceil

from ._table cimport Table

from array import array

cdef double GRAIN = 2.0 ** -20


cdef inline double rounded(double weight) noexcept nogil:
    return ceil(weight / GRAIN) * GRAIN


cdef int check(Table table, Py_ssize_t weights, Py_ssize_t scores) except -1:
    if not table.size == weights == scores:
        raise ValueError("each example needs a weight and a score")
    return 0


def zeros(Py_ssize_t size):
    return array("d", [0]) * size


def by_class(Table table not None, double ham, double spam):
    result = zeros(table.size)
    cdef double[::1] weights = result
    cdef Py_ssize_t i
    for i in range(table.size):
        weights[i] = rounded(spam if table.labels[i] else ham)
    return result


def split(const double[::1] weights not None, int fold, int folds):
    """Those to train on and those held out. Examples are dealt to the folds in turn."""
    result = zeros(len(weights)), zeros(len(weights))
    cdef double[::1] training = result[0], held_out = result[1]
    cdef Py_ssize_t i, dealt = 0
    for i in range(len(weights)):
        held_out[i] = weights[i] * (dealt == fold)
        training[i] = weights[i] - held_out[i]
        if weights[i]:
            dealt = dealt + 1 if dealt + 1 < folds else 0
    return result


def error_rate(Table table not None, const double[::1] weights, const double[::1] scores):
    """The share of the weight that is on the wrong side of even odds."""
    cdef double wrong = 0, total = 0
    cdef Py_ssize_t i
    check(table, len(weights), len(scores))
    for i in range(table.size):
        wrong += weights[i] * ((scores[i] > 0) != table.labels[i])
        total += weights[i]
    return wrong / total if total else 0.0


cpdef double boost_factor(double error, bint wrong) noexcept nogil:
    """It leaves half the weight on the mistakes of a member with this error rate."""
    return 0.5 / (error if wrong else 1 - error)


def boosted(
    Table table not None, const double[::1] weights, const double[::1] scores, double error
):
    result = zeros(table.size)
    cdef double[::1] out = result
    cdef Py_ssize_t i
    check(table, len(weights), len(scores))
    for i in range(table.size):
        out[i] = rounded(weights[i] * boost_factor(error, (scores[i] > 0) != table.labels[i]))
    return result


cpdef double vote(double log_odds) noexcept nogil:
    """Between -1 and 1. It nears them, so that equal votes still rank by how sure they are."""
    return log_odds / (1 + abs(log_odds))


def add_votes(double[::1] totals not None, const double[::1] scores not None, double say):
    cdef Py_ssize_t i
    for i in range(min(len(totals), len(scores))):
        totals[i] += say * vote(scores[i])
