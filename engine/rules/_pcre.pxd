from ..message._bytes cimport byte


cdef class Matcher:
    cdef void *code  # a pcre2_code
    cdef int step_cost
    cdef bint has_run

    cdef int count(self, const byte *text, int size, int most, long *steps, bint jit) except -1
