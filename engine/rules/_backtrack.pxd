from ..message._bytes cimport byte

cpdef enum Op:
    DONE  # the program, or the part of it that was called, has matched
    RUN  # from b to c bytes of set a, the most first
    ANCHOR  # of kind a
    FORK  # go on at a, and failing that at b
    JUMP  # to a
    SAVE  # the position in slot a
    LOOP  # back to a, unless the position is still that in slot b
    AGAIN  # the text between slots a and a + 1, in any letter case if b
    ATOMIC  # the rest call the part that follows them, and go on at a
    AHEAD
    NOT_AHEAD
    BEHIND  # the part spans from b to c bytes
    NOT_BEHIND

cdef struct Instruction:
    int op, a, b, c


cdef class Backtracker:
    cdef bytes code, sets
    cdef int slots

    cdef int count(self, const byte *text, int size, int most, long *steps) noexcept
