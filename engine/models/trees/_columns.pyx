"""Choose attributes by the information that each adds to those already chosen.

Plain information gain would spend most places on near copies, such as the dozen fields of a
mailing list, and naive Bayes would count that one fact a dozen times. So a candidate is rated by
its least gain given any one chosen attribute (conditional mutual information maximisation; Fleuret,
2004). A rating can only fall, so it is brought up to date only while it might still win.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport free

from ._table cimport disorder, remainder, zeroed


cdef inline uint64_t common(const uint64_t *a, const uint64_t *b, Py_ssize_t words) noexcept nogil:
    """The bits set in both, counted in a way that compilers vectorise for any processor."""
    cdef uint64_t bits, total = 0
    cdef Py_ssize_t i
    for i in range(words):
        bits = a[i] & b[i]
        bits -= bits >> 1 & 0x5555555555555555ULL
        bits = (bits & 0x3333333333333333ULL) + (bits >> 2 & 0x3333333333333333ULL)
        bits = (bits + (bits >> 4)) & 0x0F0F0F0F0F0F0F0FULL
        bits += bits >> 8
        bits += bits >> 16
        total += (bits + (bits >> 32)) & 0x7F
    return total


@cython.final
cdef class Columns:
    """For each attribute, a bitset of the lessons that have it. The ham is numbered first."""

    def __cinit__(self, int size, Py_ssize_t ham, Py_ssize_t spam):
        self.size, self.lessons[0], self.lessons[1] = size, ham, spam
        self.ham_words = (ham + 63) // 64
        self.words = self.ham_words + (spam + 63) // 64
        self.bits = <uint64_t *>zeroed(8 * self.words * size)
        self.columns = <Column *>zeroed(sizeof(Column) * size)
        self.chosen = <int *>zeroed(sizeof(int) * size)

    def __dealloc__(self):
        free(self.bits)
        free(self.columns)
        free(self.chosen)

    cdef void set(self, int column, Py_ssize_t lesson) noexcept nogil:
        if lesson >= self.lessons[0]:
            lesson += 64 * self.ham_words - self.lessons[0]
        self.bits[column * self.words + (lesson >> 6)] |= 1ULL << (lesson & 63)

    cdef void count(self, int column, int other, double *both) noexcept nogil:
        cdef const uint64_t *a = self.bits + column * self.words
        cdef const uint64_t *b = self.bits + other * self.words
        both[0] = common(a, b, self.ham_words)
        both[1] = common(a + self.ham_words, b + self.ham_words, self.words - self.ham_words)

    cdef double gain_beside(self, int column, int other) noexcept nogil:
        cdef const double *mine = self.columns[column].having
        cdef const double *its = self.columns[other].having
        cdef double[2] both
        self.count(column, other, both)
        return self.columns[other].remainder - remainder(its[0], its[1], both[0], both[1]) - (
            remainder(
                self.lessons[0] - its[0], self.lessons[1] - its[1],
                mine[0] - both[0], mine[1] - both[1],
            )
        )

    cdef int choose(self, int given, int wanted) noexcept nogil:
        """Fill `chosen` with the first `given` columns and up to `wanted` more; return how many."""
        cdef Column *column
        cdef double most, gain
        cdef int i, best, count = given
        for i in range(self.size):
            column = self.columns + i
            self.count(i, i, column.having)
            column.remainder = remainder(
                self.lessons[0], self.lessons[1], column.having[0], column.having[1]
            )
            column.gain = disorder(self.lessons[0], self.lessons[1]) - column.remainder
            self.chosen[i] = i
        while count < given + wanted:
            best, most = -1, 1e-6
            for i in range(given, self.size):
                column = self.columns + i
                while column.gain > most and column.compared < count:
                    gain = self.gain_beside(i, self.chosen[column.compared])
                    column.gain = min(column.gain, gain)
                    column.compared += 1
                if column.gain > most:
                    best, most = i, column.gain
            if best < 0:
                break
            self.chosen[count], self.columns[best].gain = best, 0
            count += 1
        return count
