"""Just enough of inline CSS to tell whether a reader can see an element's text."""

from libc.stdlib cimport abs

from ._bytes cimport byte, find, hex_value, is_digit, is_space, starts

cdef enum:
    LEAST_CONTRAST = 24  # summed over red, green and blue


cdef bint hides(const Style *style) noexcept nogil:
    cdef int shift, contrast = 0
    if style.gone or style.invisible or style.tiny:
        return True
    if style.colour == UNKNOWN_COLOUR or style.background == UNKNOWN_COLOUR:
        return False
    for shift in range(0, 24, 8):
        contrast += abs((style.colour >> shift & 255) - (style.background >> shift & 255))
    return contrast < LEAST_CONTRAST


cdef const byte *number(const byte *at, const byte *end, double *value) noexcept nogil:
    """Read an unsigned decimal, or -1 if there is none, and return what follows it."""
    cdef double place = 1
    value[0] = 0 if at < end and (is_digit(at[0]) or at[0] == c".") else -1
    while at < end and is_digit(at[0]):
        value[0] = min(value[0] * 10 + (at[0] - c"0"), 1e6)
        at += 1
    if at < end and at[0] == c".":
        at += 1
        while at < end and is_digit(at[0]):
            place /= 10
            value[0] += place * (at[0] - c"0")
            at += 1
    return at


cdef int parse_colour(const byte *at, const byte *end) noexcept nogil:
    cdef int colour = 0, digits = 0
    cdef double channel
    if starts(at, end, b"white"):
        return 0xFFFFFF
    if starts(at, end, b"black"):
        return 0
    if starts(at, end, b"rgb("):
        at += 3
        for _ in range(3):
            at += 1
            while at < end and is_space(at[0]):
                at += 1
            at = number(at, end, &channel)
            if not 0 <= channel <= 255:
                return UNKNOWN_COLOUR
            colour = colour << 8 | <int>channel
        return colour
    at += at < end and at[0] == c"#"
    while at < end and digits < 6 and hex_value(at[0]) >= 0:
        colour = colour << 4 | hex_value(at[0])
        digits += 1
        at += 1
    if digits == 3:
        return ((colour & 0xF00) << 8 | (colour & 0xF0) << 4 | colour & 0xF) * 0x11
    return colour if digits == 6 else UNKNOWN_COLOUR


cdef void apply_css(Style *style, const byte *at, const byte *end) noexcept nogil:
    cdef const byte *stop
    cdef const byte *value
    cdef const byte *unit
    cdef double amount
    cdef bint clipped = False, flat = False, undisplayed = False
    while at < end:
        stop = find(at, end, c";")
        while at < stop and is_space(at[0]):
            at += 1
        value = find(at, stop, c":") + 1
        while value < stop and is_space(value[0]):
            value += 1
        unit = number(value, stop, &amount)
        if starts(at, stop, b"display"):
            undisplayed = starts(value, stop, b"none")
        elif starts(at, stop, b"visibility"):
            style.invisible = not starts(value, stop, b"visible")
        elif starts(at, stop, b"opacity"):
            style.gone |= 0 <= amount < 0.05
        elif starts(at, stop, b"font-size"):
            if starts(unit, stop, b"em") or starts(unit, stop, b"rem"):
                style.tiny = 0 <= amount < 0.15 or (style.tiny and unit[0] | 32 == c"e")
            elif starts(unit, stop, b"%"):
                style.tiny |= 0 <= amount < 15
            else:
                style.tiny = amount == 0 or (0 < amount <= 2 and starts(unit, stop, b"p"))
        elif starts(at, stop, b"color"):
            style.invisible |= starts(value, stop, b"transparent")
            style.colour = parse_colour(value, stop)
        elif starts(at, stop, b"background"):
            style.background = parse_colour(value, stop)
        elif starts(at, stop, b"overflow"):
            clipped = starts(value, stop, b"hidden")
        elif starts(at, stop, b"max-height") or starts(at, stop, b"height"):
            flat |= amount == 0
        elif starts(at, stop, b"left") or starts(at, stop, b"text-indent"):
            if starts(value, stop, b"-"):
                number(value + 1, stop, &amount)
                style.gone |= amount >= 999
        at = stop + 1
    style.gone |= undisplayed or (clipped and flat)
