"""Mailboxes (RFC 5322, section 3.4), the hosts of links, and whose site a host is."""

from libc.string cimport memchr

from ._bytes cimport byte, find, is_digit, is_letter, starts

cdef enum:
    MAILBOXES = 200
    LIST_BYTES = 8_192

# The second-level names under which country domains sell third-level ones. The whole Public Suffix
# List would take longer to load than a message takes to classify.
cdef frozenset REGISTRIES = frozenset(b"ac co com edu go gob gov gv ltd me ne net or org".split())


cdef bytes trimmed(const byte *start, const byte *end):
    while start < end and start[0] in b" \"'":
        start += 1
    while end > start and end[-1] in b" \"'":
        end -= 1
    return start[:end - start]


cpdef list mailboxes(bytes value):
    """(display name, address) pairs, neither decoded. A comment may stand in for the name."""
    cdef const byte *at = value
    cdef const byte *end = at + min(len(value), LIST_BYTES)
    cdef const byte *start = at
    cdef const byte *stop
    cdef bytes name = b"", address = None
    cdef list found = []
    while at <= end and len(found) < MAILBOXES:
        if at == end or at[0] in b",;":
            if address is None and memchr(start, c"@", at - start):
                address = trimmed(start, at)
            if address is not None:
                found.append((name, address))
                name, address, start = b"", None, at + 1
            elif at == end and trimmed(start, at):
                found.append((trimmed(start, at), b""))
        elif at[0] == c":" and end[-1] == c";":
            start = at + 1  # what came before names a group
        elif at[0] == c'"':
            stop = at + 1
            while stop < end and stop[0] != c'"':
                stop += 1 + (stop[0] == c"\\")
            at = min(stop, end - 1)
        elif at[0] == c"<":
            stop = find(at, end, c">")
            name, address = trimmed(start, at) or name, trimmed(at + 1, stop)
            at = min(stop, end - 1)
            start = at + 1
        elif at[0] == c"(":
            stop = find(at, end, c")")
            if address is None and memchr(start, c"@", at - start):
                address, start = trimmed(start, at), min(stop + 1, end)
            if address is not None:
                name = name or trimmed(at + 1, stop)
            at = min(stop, end - 1)
        at += 1
    return found


cpdef bytes host_of(bytes link):
    """In lower case, of a web link or of text that opens like one; otherwise b""."""
    cdef const byte *at = link
    cdef const byte *end = at + len(link)
    cdef const byte *start
    if starts(at, end, b"http://") or starts(at, end, b"https://"):
        at += 7 + (at[4] != c":")
    elif not starts(at, end, b"www."):
        return b""
    start = at
    while at < end and at[0] not in b"/?#\\ \n":
        at += 1
        if at[-1] == c"@":
            start = at
    end, at = at, start
    while at < end and (is_letter(at[0]) or is_digit(at[0]) or at[0] in b".-_%" or at[0] > 127):
        at += 1
    return start[:at - start - (at > start and at[-1] == c".")].lower()


cpdef bytes site_of(bytes host):
    """The domain that was registered: example.co.uk of www.example.co.uk."""
    cdef const byte *text = host
    cdef Py_ssize_t at, last = 0, before = 0
    for at in range(len(host) - 1, 0, -1):
        if text[at] != c".":
            continue
        if not last:
            last = at
        elif not before and len(host) - last == 3 and text[at + 1:last] in REGISTRIES:
            before = at
        else:
            return text[at + 1:len(host)]
    return host
