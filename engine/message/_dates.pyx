"""Parse a date and time: RFC 5322, sections 3.3 and 4.3, or the form of an mbox `From ` line."""

from ._bytes cimport byte, find, is_digit, is_letter, starts

cdef enum:
    DATE_BYTES = 100
    UNSET = -1

cdef const char *MONTHS = b"mar\0apr\0may\0jun\0jul\0aug\0sep\0oct\0nov\0dec\0jan\0feb"
# Any other name counts as UTC, as the RFC says.
cdef dict ZONE_HOURS = {
    b"edt": -4, b"est": -5, b"cdt": -5, b"cst": -6, b"mdt": -6, b"mst": -7, b"pdt": -7, b"pst": -8
}


cdef const byte *read_number(const byte *at, const byte *end, int *value) noexcept:
    """Returns where the digits end. A number of over five digits is read as 99,999."""
    value[0] = 0
    while at < end and is_digit(at[0]):
        value[0], at = min(10 * value[0] + at[0] - c"0", 99_999), at + 1
    return at


cdef long long days_since_1970(long long year, int month, int day) noexcept:
    """`month` counts from March, so that a leap day comes last in its year."""
    year -= month >= 10
    leap_days = year // 4 - year // 100 + year // 400
    return 365 * year + leap_days + (153 * month + 2) // 5 + day - 719_469


cpdef object parse_date(bytes field):
    """Unix time, or None. Of a field with a semicolon, such as Received, the end is read."""
    cdef const byte *first = field
    cdef const byte *end = first + len(field)
    cdef const byte *at = end
    cdef const byte *start
    cdef int number, day = UNSET, month = UNSET, year = UNSET, hour = UNSET, minute = 0, second = 0
    cdef int zone = 0  # minutes east of UTC
    while at > first and at[-1] != c";":
        at -= 1
    end = min(end, at + <int>DATE_BYTES)
    while at < end:
        start = at
        if is_digit(at[0]):
            at = read_number(at, end, &number)
            if hour == UNSET and at < end and (at[0] == c":" or (at[0] == c"." and year != UNSET)):
                hour, at = number, read_number(at + 1, end, &minute)
                if at < end and at[0] in b":.":
                    at = read_number(at + 1, end, &second)
            elif hour != UNSET and start[-1] in b"+-":
                if at < end and at[0] == c":":
                    at = read_number(at + 1, end, &zone)
                    number = 100 * number + zone
                zone = (number // 100 * 60 + number % 100) * (1 if start[-1] == c"+" else -1)
            elif day == UNSET and at - start <= 2:
                day = number
            elif year == UNSET:
                year = number if at - start > 3 else number + (2000 if number < 50 else 1900)
        elif is_letter(at[0]):
            while at < end and is_letter(at[0]):
                at += 1
            if month == UNSET:
                for number in range(12):
                    month = number if starts(start, at, MONTHS + 4 * number) else month
            elif at - start == 3 and not zone:
                zone = 60 * ZONE_HOURS.get(start[:3].lower(), 0)
            elif at - start == 2 and start[1] in b"Mm" and 0 < hour <= 12:
                hour = hour % 12 + 12 * (start[0] in b"Pp")
        else:
            at = (find(at, end, c")") if at[0] == c"(" else at) + 1
    if not (1 <= day <= 31 and month != UNSET and 1 <= year <= 9999 and 0 <= hour <= 24):
        return None
    return ((days_since_1970(year, month, day) * 24 + hour) * 60 + minute - zone) * 60 + second
