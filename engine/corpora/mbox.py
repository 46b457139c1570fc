"""Split an mbox (RFC 4155) of any dialect: mboxo, mboxrd, mboxcl, mboxcl2, Thunderbird, Takeout.

A `From ` line parts two messages only if it has the shape of an envelope, a header field follows
it, and no Content-Length reaches past it to the end of a message. `>From` quoting is left in
place, since the canonical form ignores it.
"""

import re
from collections.abc import Iterator

from ..errors import DataError
from ._mbox import find_from, storage_fields
from .compression import Read
from .mail import MESSAGE_BYTES, Mail

BLOCK = 1 << 18
LOOK_AHEAD = 1024  # holds an envelope line and the name of the field after it
LONGEST_CLAIM = 64 << 20  # a Content-Length above it is not followed

OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(From (?![ \t]*:)[^\n]*)\n")
FIELD_FOLLOWS = rb"\r?\n(?:[!-9;-~]{1,200}[ \t]?:|>From )"
DATED = (
    rb"From [^\n]{0,300}?(?:[A-Z][a-z]{2},? +\d\d?|\d\d? [A-Z][a-z]{2}|\d{4}-\d\d-\d\d)"
    rb",?(?: \d{4})?[ T]+\d\d?:\d\d[-+:()\w ]{0,40}"
)
THUNDERBIRD = rb"From -? *(?=\r?\nX-(?:Mozilla-|Account-Key))"  # undated in its later releases
ENVELOPE = re.compile(rb"(%s|%s)%s" % (DATED, THUNDERBIRD, FIELD_FOLLOWS))
ANY_ENVELOPE = re.compile(rb"(%s|From \S{0,300} *)%s" % (DATED, FIELD_FOLLOWS))
GIT_DATE = b" Mon Sep 17 00:00:00 2001"  # opens every patch that is pasted into a message


def first_envelope(data: bytes) -> int:
    """Where the first dated envelope after the first line begins, or -1."""
    at = 0
    while (at := find_from(data, at)) >= 0:
        if (line := ENVELOPE.match(data, at)) and not line[1].endswith(GIT_DATE):
            break
    return at


class Mbox:
    """The messages of a stream whose first bytes, `head`, match OPENING."""

    def __init__(self, name: str, head: bytes, read: Read) -> None:
        opening = OPENING.match(head)
        assert opening
        self._name, self._read = name, read
        self._data, self._start, self._ended = head, opening.end(), False
        self._first = opening[1].rstrip(b"\r")
        # Only a file that itself opens with an undated envelope may go on with them.
        self._envelope = (ENVELOPE if re.match(DATED, self._first) else ANY_ENVELOPE).match
        self._of_patches = self._first.endswith(GIT_DATE)

    def __iter__(self) -> Iterator[Mail]:
        envelope, number = self._first, 0
        while envelope:
            size, following = self._next_envelope(0)
            body, claim, gone = storage_fields(self._data, self._start, self._start + size)
            if following and 0 < claim <= LONGEST_CLAIM:
                claimed = self._claimed_end(body - self._start, claim)
                if claimed > size:
                    size, following = self._next_envelope(claimed - 1)
            data, start = self._data, self._start
            stop = start + size
            self._start = data.find(b"\n", stop) + 1
            if data.endswith(b"\n\n", start, stop):
                stop -= 1
            elif data.endswith(b"\n\r\n", start, stop):
                stop -= 2
            number += 1
            if stop > start and not gone:
                source = f"{self._name}:{number}" if following or number > 1 else self._name
                yield Mail(source, data[start:stop], envelope, mailbox=self._name)
            envelope = following

    def _next_envelope(self, offset: int) -> tuple[int, bytes]:
        """Its offset from the start of this message and its text, or the end and b""."""
        while True:
            data, start = self._data, self._start
            at = find_from(data, start + offset)
            if not self._ended and (at < 0 or len(data) - at < LOOK_AHEAD):
                offset = max(offset, len(data) - start - LOOK_AHEAD - 1)
                self._read_more()
            elif at < 0:
                return len(data) - start, b""
            elif (line := self._envelope(data, at)) and (
                self._of_patches or not line[1].endswith(GIT_DATE)
            ):
                return at - start, line[1]
            else:
                offset = at - start

    def _claimed_end(self, body: int, claim: int) -> int:
        """The offset at which a body of `claim` bytes ends, or 0 if no message ends there."""
        while not self._ended and len(self._data) < self._start + body + 2 * claim + LOOK_AHEAD:
            self._read_more()
        if self._ends_message(body + claim):
            return body + claim
        # The file may have been given CRLF line ends after its lengths were written.
        end = self._start + body
        missing = claim if self._data.endswith(b"\r\n", 0, end) and claim <= BLOCK else 0
        while missing:
            counted, end = end, end + missing
            missing = self._data.count(b"\r", counted, end)
        end -= self._start
        return end if end > body and self._ends_message(end) else 0

    def _ends_message(self, offset: int) -> bool:
        at = self._start + offset
        while at < self._start + offset + 4 and self._data.startswith((b"\r", b"\n"), at):
            at += 1
        return at == len(self._data) or bool(self._envelope(self._data, at))

    def _read_more(self) -> None:
        kept = self._data[self._start :]
        if len(kept) > MESSAGE_BYTES:
            raise DataError(f"{self._name} holds a message of over {MESSAGE_BYTES >> 20} MB")
        block = self._read(max(BLOCK, len(kept) // 2))  # geometric, so that copying stays linear
        self._data, self._start, self._ended = kept + block, 0, not block
