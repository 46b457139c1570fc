from ._facts cimport Facts


cdef int measure(Facts facts, double *values) except -1
