"""A growing byte buffer, and the ASCII tests that the readers share."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.string cimport memchr


cdef class Buffer:
    def __cinit__(self):
        self.capacity = 256
        self.memory = PyByteArray_FromStringAndSize(NULL, self.capacity)
        self.data = <byte *>PyByteArray_AS_STRING(self.memory)


cdef const byte *find(const byte *text, const byte *end, byte wanted) noexcept nogil:
    """The first such byte, or `end`."""
    cdef const byte *found = <const byte *>memchr(text, wanted, end - text) if text < end else NULL
    return found if found else end
