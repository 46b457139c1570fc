from ._bytes cimport byte


cdef Py_ssize_t name_length(const byte *line, const byte *end) noexcept nogil
cdef bytes unfolded(const byte *value, const byte *end)
cdef bint is_plain(bytes value) noexcept
