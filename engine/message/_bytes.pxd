"""A growing byte buffer, and the ASCII tests that the readers share."""

from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_Resize
from libc.string cimport memcpy

ctypedef unsigned char byte


cdef class Buffer:
    cdef bytearray memory
    cdef byte *data
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity

    cdef inline byte *room(self, Py_ssize_t count) except NULL:
        """Where `count` more bytes may be written. The caller adds what it wrote to `size`."""
        if self.size + count > self.capacity:
            PyByteArray_Resize(self.memory, 2 * self.size + count)
            self.capacity = 2 * self.size + count
            self.data = <byte *>PyByteArray_AS_STRING(self.memory)
        return self.data + self.size

    cdef inline int add(self, const byte *source, Py_ssize_t count) except -1:
        memcpy(self.room(count), source, count)
        self.size += count
        return 0

    cdef inline int put(self, byte value) except -1:
        self.room(1)[0] = value
        self.size += 1
        return 0

    cdef inline bytes value(self):
        return self.data[:self.size]


cdef inline bint is_space(byte c) noexcept nogil:
    return c == 32 or 9 <= c <= 13


cdef inline bint is_digit(byte c) noexcept nogil:
    return c"0" <= c <= c"9"


cdef inline bint is_letter(byte c) noexcept nogil:
    return c"a" <= (c | 32) <= c"z"


cdef inline int hex_value(byte c) noexcept nogil:
    """0 to 15, or -1."""
    if is_digit(c):
        return c - c"0"
    return (c | 32) - c"a" + 10 if c"a" <= (c | 32) <= c"f" else -1


cdef inline bint starts(const byte *text, const byte *end, const char *word) noexcept nogil:
    """Whether the text opens with a lower-case word, in any letter case."""
    while word[0]:
        if text >= end or (text[0] | 32 if is_letter(text[0]) else text[0]) != <byte>word[0]:
            return False
        text += 1
        word += 1
    return True


cdef const byte *find(const byte *text, const byte *end, byte wanted) noexcept nogil
