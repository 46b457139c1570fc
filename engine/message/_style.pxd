from ._bytes cimport byte

cdef enum:
    UNKNOWN_COLOUR = -1


cdef struct Style:
    bint gone  # display: none and the like, which nothing inside can undo
    bint invisible  # visibility: hidden, which a child may undo
    bint tiny  # too small to read, which a child's own size undoes
    int colour  # 0xRRGGBB, or UNKNOWN_COLOUR
    int background


cdef bint hides(const Style *style) noexcept nogil
cdef int parse_colour(const byte *at, const byte *end) noexcept nogil
cdef void apply_css(Style *style, const byte *at, const byte *end) noexcept nogil
