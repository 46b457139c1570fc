"""Lay out what rules read as records, so that one scan serves many strings.

Each record lies between two SEPARATOR bytes, which no pattern can match but as an anchor. The
short views share one text, in which TAG and the view's tag go before each record. UTF-8 uses
neither byte; where raw mail does, it is replaced.
"""

from ..message._bytes cimport Buffer, byte, is_space
from ..message._addresses cimport mailboxes

from ..message._fields import decode_words
from .compiled import FieldForm

cdef int RAW = FieldForm.RAW, ADDR = FieldForm.ADDR, NAME = FieldForm.NAME

cdef enum:
    ADDRESS_FIELDS = 10  # of one name

SHARED = "fields"
cdef tuple LONG_VIEWS = ("body", "body-alone", "rawbody", "full")


def text_name(view):
    """The name of the text that holds a view's records."""
    return view.kind if view.kind in LONG_VIEWS else SHARED


def tag_of(view, int number):
    """Several bytes long, so that Hyperscan can look for it as a literal."""
    return "" if view.kind in LONG_VIEWS else f"v{number:03}"


cdef int add_records(Buffer out, list values, bytes tag, Py_ssize_t window) except -1:
    """As many as fit in `window` bytes. Each has a share, so a long one cannot hide the next."""
    cdef bytes value
    cdef const byte *source
    cdef byte *to
    cdef Py_ssize_t i, size, stop = out.size + window, share = window // min(len(values) or 1, 4)
    for value in values:
        if out.size >= stop:
            break
        if tag:
            out.put(TAG)
            out.add(tag, len(tag))
        source, size = value, min(len(value), share)
        to = out.room(size + 2)
        if tag or not out.size:
            to[0] = SEPARATOR
            to += 1
        for i in range(size):
            to[i] = min(source[i], <byte>(TAG - 1))
        to[size] = SEPARATOR
        out.size = to + size + 1 - out.data
    return 0


cdef int add_paragraphs(Buffer out, bytes text, Py_ssize_t window, bint html) except -1:
    """A record for each paragraph, ending in a newline, with each run of white space as a space.

    The text of HTML has no blank lines: there a paragraph goes on only with a lower-case letter.
    """
    cdef const byte *at = text
    cdef const byte *end = at + min(len(text), window)
    cdef byte *to = out.room(2 * (end - at) + 3)
    cdef int newlines
    cdef bint blank = True, after_blank
    cdef byte c
    if not out.size:
        to[0] = SEPARATOR
        to += 1
    while at < end:
        c, after_blank = at[0], blank
        blank = c <= 32
        if c != 10:
            to[0] = max(min(c, <byte>(TAG - 1)), <byte>32)
            to += not (blank & after_blank)
            at += 1
            continue
        newlines = 0
        while at < end and is_space(at[0]):
            newlines += at[0] == 10
            at += 1
        newlines += html and at < end and not c"a" <= at[0] <= c"z"
        to -= to[-1] == 32
        if to[-1] != SEPARATOR:
            to[0], to[1] = 10 if newlines > 1 else 32, SEPARATOR
            to += 1 + (newlines > 1)
    to -= to[-1] == 32
    if to[-1] != SEPARATOR:
        to[0], to[1] = 10, SEPARATOR
        to += 2
    out.size = to - out.data
    return 0


cdef list field_values(list values, int form, str charset):
    """Field values in one form, as SpamAssassin has them: whole ones end in a newline."""
    cdef bytes value
    if form >= ADDR and len(values) > ADDRESS_FIELDS:
        values = values[:ADDRESS_FIELDS]
    if form == ADDR:
        return [address for value in values for _, address in mailboxes(value) if address]
    if form >= NAME:
        names = [name for value in values for name, _ in mailboxes(value) if name]
        return [decode_words(name, charset) for name in names] if form == NAME else names
    if form == RAW:
        return [value + b"\n" for value in values]
    return [<bytes>decode_words(value, charset) + b"\n" for value in values]
