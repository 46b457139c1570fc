"""Parse a Received field (RFC 5321, section 4.4): who handed the message over, and to whom."""

import re
from typing import NamedTuple

# Postfix and Sendmail write `from HELO (NAME [ADDRESS])`; Exim and qmail put the name first.
CLAUSE = re.compile(rb"from (\S{0,255})(.{0,600}?)(?: by |;|$)", re.IGNORECASE)
ADDRESS = re.compile(
    rb"(?:[( @]([\w.-]{1,255}) )?[\[(](?:\w{1,64}@)?(?:ipv6:)?(?:::ffff:)?"
    rb"(\d{1,3}(?:\.\d{1,3}){3}|[0-9a-f]{0,4}:[0-9a-f:.]{1,40}:?)[\])]",
    re.IGNORECASE,
)
CLAIMED = re.compile(rb"[( ](?:helo=|[eh]{2}lo )([^\s)]{1,255})", re.IGNORECASE)
RECEIVER = re.compile(rb" by ([\w.-]{1,255})")
FETCHED = re.compile(rb" with (?:utf8)?(?:lmtp|imap|pop3|local)", re.IGNORECASE)
PRIVATE = re.compile(
    rb"127\.|10\.|192\.168\.|169\.254\.|172\.(?:1[6-9]|2\d|3[01])\.|[0:]+1$|f[cd]..:|fe80:"
)


class Hop(NamedTuple):
    helo: bytes
    name: bytes  # from reverse DNS, or b"unknown"
    address: bytes  # or b"" if the field gives none

    @property
    def is_private(self) -> bool:
        return bool(PRIVATE.match(self.address))

    def field(self) -> bytes:
        """The value of a Received field that holds these facts and no others."""
        return b"from %s (%s [%s])" % self


def receivers(value: bytes) -> list[bytes]:
    """The hosts that follow "by". There are several only if the field quotes the client."""
    return RECEIVER.findall(value)


def parse_hop(value: bytes) -> Hop | None:
    """None for a hand-over inside one machine or by a mailbox protocol."""
    clause = CLAUSE.match(value)
    if clause is None or FETCHED.search(value):
        return None
    # The client chooses its HELO name. As the first word it counts only if there is no other
    # address, and in a comment never.
    found = ADDRESS.search(CLAIMED.sub(b"", clause[2])) or ADDRESS.search(clause[1])
    helo, (name, address) = clause[1], found.groups() if found else (None, b"")
    if claimed := CLAIMED.search(clause[2]):
        helo, name = claimed[1], None if helo.startswith(b"[") else helo
    return Hop(helo, (name or b"unknown").lower(), address.lower())
