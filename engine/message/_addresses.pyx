"""Parse a list of mailboxes (RFC 5322, section 3.4), as tolerantly as mail clients do.

A display name may hold unquoted commas, brackets and addresses, and a quote or a comment that is
never closed is ordinary text. The first 32 KB and 200 mailboxes are read.
"""

cimport cython
from libc.string cimport memchr, memcpy, memset

from ._bytes cimport byte, is_space

cdef enum:
    MAILBOXES = 200
    LIST_BYTES = 32 << 10

cdef enum:  # what stands in the mask for bytes that are not syntax
    COMMENT = 1
    IGNORED = 2  # white space or a comment in the middle of an address
    QUOTED = 3


cdef inline bint is_gap(byte c) noexcept:
    return c == COMMENT or is_space(c)


cdef inline bint ends_word(byte c) noexcept:
    return is_gap(c) or c in b',;<>()"'


@cython.final
@cython.freelist(4)
cdef class Parser:
    """Syntax is looked for in `mask`, a copy of the text with quotes and comments blanked out."""

    cdef const byte *text
    cdef byte *mask
    cdef int size, last_at_sign
    cdef list found

    cdef int closing(self, int start) noexcept:
        """Where the quoted string or comment that opens at `start` closes, or -1."""
        cdef byte opener = self.text[start], closer = c")" if opener == c"(" else opener
        cdef int at = start + 1, depth = 1
        while at < self.size:
            if self.text[at] == closer:
                depth -= 1
                if not depth:
                    return at
            depth += self.text[at] == c"(" == opener
            at += 1 + (self.text[at] == c"\\")
        return -1

    cdef void mask_quotes_and_comments(self) noexcept:
        cdef bint[2] unclosed = [False, False]  # looking again would take quadratic time
        cdef bint quote
        cdef int at = 0, stop
        memcpy(self.mask, self.text, self.size)
        while at < self.size:
            quote = self.text[at] == c'"'
            if self.text[at] <= QUOTED:
                self.mask[at] = QUOTED
            elif (quote or self.text[at] == c"(") and not unclosed[quote]:
                stop = self.closing(at)
                unclosed[quote] = stop < 0
                if stop >= 0:
                    memset(self.mask + at, QUOTED if quote else COMMENT, stop + 1 - at)
                    at = stop
            at += 1

    cdef void mask_gaps_in_addresses(self) noexcept:
        """The obsolete syntax allows them around the @ and the dots of the domain."""
        cdef bint in_domain = False
        cdef int at = 0, stop
        cdef byte before, after
        self.last_at_sign = -1
        while at < self.size:
            stop = at + 1
            if self.mask[at] == c"@":
                in_domain, self.last_at_sign = True, at
            elif at and is_gap(self.mask[at]):
                while stop < self.size and is_gap(self.mask[stop]):
                    stop += 1
                before, after = self.mask[at - 1], self.mask[stop] if stop < self.size else 0
                in_domain &= before in b"@." or after == c"."
                if in_domain or after == c"@":
                    memset(self.mask + at, IGNORED, stop - at)
            elif ends_word(self.mask[at]):
                in_domain = False
            at = stop

    cdef bint has_at_sign(self, int start, int end) noexcept:
        return memchr(self.mask + start, c"@", end - start) != NULL

    cdef bytes name(self, int start, int end):
        while start < end and self.text[start] in b" \t\"'":
            start += 1
        while end > start and self.text[end - 1] in b" \t\"'":
            end -= 1
        return self.text[start:end]

    cdef bytes comment(self, int start, int end):
        """The text of the comment with which a stretch opens, or b""."""
        while start < end and is_space(self.mask[start]):
            start += 1
        if start >= end or self.mask[start] != COMMENT:
            return b""
        return self.name(start + 1, self.closing(start))

    cdef bytes address(self, int start, int end):
        cdef const byte *colon
        cdef int at
        while start < end and (is_gap(self.mask[start]) or self.mask[start] == IGNORED):
            start += 1
        while end > start and is_gap(self.mask[end - 1]):
            end -= 1
        if end - start > 1 and self.text[start] in b"\"'":
            if self.text[end - 1] == self.text[start]:
                start, end = start + 1, end - 1
        if start < end and self.mask[start] == c"@":  # a source route, as in <@relay:a@b>
            colon = <const byte *>memchr(self.mask + start, c":", end - start)
            start = colon + 1 - self.mask if colon else start
        if not memchr(self.mask + start, IGNORED, end - start):
            return self.text[start:end]
        return bytes([self.text[at] for at in range(start, end) if self.mask[at] != IGNORED])

    cdef int add_bare(self, int start, int end, bytes unless=None) except -1:
        """Add each address that is not in angle brackets."""
        cdef int word = start, at
        cdef bint is_address = False
        for at in range(start, end + 1):
            if at < end and not ends_word(self.mask[at]) and (is_address or self.mask[at] != c":"):
                is_address |= self.mask[at] == c"@"
                continue
            if is_address:
                address = self.address(word, at)
                if unless is None or address.lower() != unless.lower():
                    self.found.append((self.name(start, word) or self.comment(at, end), address))
                start = at
            word, is_address = at + 1, False
        return 0

    cdef int parse(self, bint in_names) except -1:
        cdef int at, start = 0, opened = -1
        cdef bint bracketed = False  # whether this item of the list has had an <address>
        cdef bint grouped = self.size and self.mask[self.size - 1] == c";"
        cdef bint bare = False  # whether there is an @ after `start`
        cdef byte c
        for at in range(self.size + 1):
            if len(self.found) >= MAILBOXES:
                break
            c = self.mask[at] if at < self.size else 0
            bare |= c == c"@"
            if c == c"<":
                opened = at
            elif opened >= 0 and (c == c">" or not c):
                # In `<Shop> News <a@b>` the first brackets are a part of the name.
                if at > self.last_at_sign or self.has_at_sign(opened, at):
                    address = self.address(opened + 1, at)
                    if in_names:
                        self.add_bare(start, opened, address)
                    name = self.name(start, opened) or self.comment(at + 1, self.size)
                    self.found.append((name, address))
                    start, bracketed, bare = at + 1, True, False
                opened = -1
            elif opened >= 0:
                continue
            elif c == c":" and grouped and not bare:
                start = at + 1  # what came before names a group
            elif not c or c in b",;":
                if bare:
                    self.add_bare(start, at)
                elif not bracketed and self.name(start, at):
                    if c:
                        continue  # as in `Bank, Inc <a@b>`
                    self.found.append((self.name(start, at), b""))
                start, bracketed, bare = at + 1, False, False
        return 0


cpdef list mailboxes(bytes value, bint in_names=False):
    """(display name, address) pairs, neither decoded. A comment may stand in for the name.

    In `a@b <c@d>` the address is c@d, but some programs take a@b. `in_names` lists both.
    """
    cdef byte[LIST_BYTES] mask
    cdef Parser parser = Parser.__new__(Parser)
    parser.text, parser.mask, parser.size = value, mask, min(len(value), LIST_BYTES)
    parser.found = []
    parser.mask_quotes_and_comments()
    parser.mask_gaps_in_addresses()
    parser.parse(in_names)
    del parser.found[MAILBOXES:]
    return parser.found
