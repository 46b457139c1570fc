"""The two scans that touch every byte of an mbox."""

from libc.stdlib cimport strtoll
from libc.string cimport memchr, memcmp

cdef extern from "<strings.h>" nogil:
    int strncasecmp(const char *, const char *, size_t)

cdef enum:
    EXPUNGED = 0x8  # in X-Mozilla-Status
    IMAP_DELETED = 0x200000  # in X-Mozilla-Status2


def find_from(bytes data not None, Py_ssize_t start):
    """Where the first line that opens with `From ` after `start` begins, or -1."""
    cdef const char *first = data
    cdef const char *end = first + len(data)
    cdef const char *at = first + max(start, 0) + 1
    with nogil:
        while end - at >= 5:
            at = <const char *>memchr(at, c"F", end - at - 4)  # far rarer than a line end
            if at == NULL:
                break
            if at[-1] == 10 and memcmp(at, b"From ", 5) == 0:
                with gil:
                    return at - first
            at += 1
    return -1


def storage_fields(bytes data not None, Py_ssize_t start, Py_ssize_t stop):
    """Of the message in data[start:stop]: where its body starts, its Content-Length or -1, and
    whether the program that wrote the mbox marked it as no longer, or never, mail."""
    cdef const char *first = data  # bytes end in a NUL, at which every comparison below stops
    cdef const char *line = first + max(start, 0)
    cdef const char *end = first + min(stop, len(data))
    cdef const char *newline
    cdef long long length = -1
    cdef bint gone = False
    cdef bint local = True  # below a Received field, a sender could have written the mark
    while line < end:
        newline = <const char *>memchr(line, 10, end - line)
        if newline == NULL:
            break
        if newline - line <= (line[0] == 13):
            return newline + 1 - first, length, gone
        if line[0] | 32 == c"c" and strncasecmp(line, b"content-length:", 15) == 0:
            length = strtoll(line + 15, NULL, 10)
        elif local:
            if strncasecmp(line, b"received:", 9) == 0:
                local = False
            elif strncasecmp(line, b"x-mozilla-status:", 17) == 0:
                gone |= strtoll(line + 17, NULL, 16) & EXPUNGED != 0
            elif strncasecmp(line, b"x-mozilla-status2:", 18) == 0:
                gone |= strtoll(line + 18, NULL, 16) & IMAP_DELETED != 0
            elif strncasecmp(line, b"x-imap:", 7) == 0:  # Dovecot's "FOLDER INTERNAL DATA"
                gone = True
        line = newline + 1
    return end - first, -1, gone
