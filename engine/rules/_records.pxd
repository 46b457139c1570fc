from ..message._bytes cimport Buffer

cdef enum:
    TAG = 0xFE
    SEPARATOR = 0xFF

cdef int add_records(Buffer out, list values, bytes tag, Py_ssize_t window) except -1
cdef int add_paragraphs(Buffer out, bytes text, Py_ssize_t window, bint html) except -1
cdef list field_values(list values, int form, str charset)
