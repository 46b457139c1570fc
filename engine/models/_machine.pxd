"""Compiler built-ins that GCC and Clang have on every processor."""

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address)
