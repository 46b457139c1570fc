from libc.stdint cimport uint64_t

cdef struct Column:
    double[2] having  # lessons of ham and of spam
    double remainder  # after a split on it alone
    double gain  # the least that it adds to any one of the chosen that it has been compared with
    int compared  # with so many of them


cdef class Columns:
    cdef Py_ssize_t[2] lessons
    cdef Py_ssize_t ham_words, words
    cdef int size
    cdef uint64_t *bits
    cdef Column *columns
    cdef int *chosen

    cdef void set(self, int column, Py_ssize_t lesson) noexcept nogil
    cdef int choose(self, int given, int wanted) noexcept nogil
    cdef double gain_beside(self, int column, int other) noexcept nogil
    cdef void count(self, int column, int other, double *both) noexcept nogil
