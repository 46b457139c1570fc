from libc.stdint cimport uint8_t, uint32_t

cdef enum:
    SPELLING = 25

cdef struct CountedWord:
    uint32_t word  # its hash
    uint8_t credit  # 0 in an empty entry
    uint8_t source  # which of SOURCES
    uint8_t length
    uint8_t[SPELLING] text


cdef class Vocabulary:
    cdef readonly object memory
    cdef uint8_t[::1] held
    cdef CountedWord *entries
    cdef Py_ssize_t size

    cdef Py_ssize_t find(self, uint32_t word) noexcept nogil
    cdef void note(self, uint32_t word, int source, const uint8_t *text, int length) noexcept nogil
