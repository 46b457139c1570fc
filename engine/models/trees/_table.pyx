"""Training examples as bitsets. Attribute n of a row is bit n % 8 of its byte n // 8."""

from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy


cdef void *zeroed(size_t size) except NULL nogil:
    cdef void *memory = calloc(size + 1, 1)
    if not memory:
        with gil:
            raise MemoryError
    return memory


cdef int by_rank(const void *one, const void *other) noexcept nogil:
    cdef const Ranked *a = <const Ranked *>one
    cdef const Ranked *b = <const Ranked *>other
    if a.remainder != b.remainder:
        return -1 if a.remainder < b.remainder else 1
    return (a.key > b.key) - (a.key < b.key)


cdef void rank(Ranked *items, Py_ssize_t count) noexcept nogil:
    """Sort them, the most informative first."""
    qsort(items, count, sizeof(Ranked), by_rank)


cdef class Table:
    def __cinit__(self, Py_ssize_t size, int attributes):
        """So many rows of ham with no attribute set."""
        if size < 0 or attributes < 0:
            raise ValueError("a table cannot have a negative size")
        self.size, self.attributes, self.words = size, attributes, (attributes + 63) // 64
        self.rows = <uint64_t *>zeroed(8 * size * self.words)
        self.labels = <uint8_t *>zeroed(size)

    def __dealloc__(self):
        free(self.rows)
        free(self.labels)

    def put(self, Py_ssize_t number, bytes row not None, bint spam):
        if not 0 <= number < self.size or len(row) > 8 * self.words or (
            int.from_bytes(row, "little") >> self.attributes
        ):
            raise ValueError("the row does not fit the table")
        memcpy(self.row(number), <char *>row, len(row))
        self.labels[number] = spam
