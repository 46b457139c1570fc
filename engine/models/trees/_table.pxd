"""Training examples as bitsets, and the measure by which attributes are chosen and asked."""

from libc.math cimport log
from libc.stdint cimport uint8_t, uint64_t


cdef extern from *:
    int lowest_bit "__builtin_ctzll"(uint64_t bits) noexcept nogil


cdef class Table:
    cdef readonly Py_ssize_t size
    cdef readonly int attributes
    cdef int words  # in a row
    cdef uint64_t *rows
    cdef uint8_t *labels  # 1 for spam

    cdef inline uint64_t *row(self, Py_ssize_t number) noexcept nogil:
        return self.rows + number * self.words


cdef inline bint has(const uint64_t *row, int attribute) noexcept nogil:
    return row[attribute >> 6] >> (attribute & 63) & 1


cdef inline int list_bits(const uint64_t *row, int words, int *found) noexcept nogil:
    """Write the number of each attribute that a row has; return how many."""
    cdef uint64_t bits
    cdef int word, count = 0
    for word in range(words):
        bits = row[word]
        while bits:
            found[count] = 64 * word + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


cdef inline double disorder(double ham, double spam) noexcept nogil:
    """The entropy of a set, in nats, times its size."""
    if ham <= 0 or spam <= 0:
        return 0
    return ham * log(1 + spam / ham) + spam * log(1 + ham / spam)


cdef inline double remainder(
    double ham, double spam, double ham_with, double spam_with
) noexcept nogil:
    """The disorder left after a split. The least remainder is the most information gain."""
    return disorder(ham_with, spam_with) + disorder(ham - ham_with, spam - spam_with)


cdef struct Ranked:
    double remainder
    uint64_t key  # breaks ties, and says what is ranked


cdef void rank(Ranked *items, Py_ssize_t count) noexcept nogil
cdef void *zeroed(size_t size) except NULL nogil
