"""SPF (RFC 7208) by pyspf, with its lookups made through the daemon's resolver."""

from contextvars import ContextVar
from typing import Any

import spf

from ..networks import Address
from ..senders import domain_of, normal
from .proof import Proof
from .resolver import Lookups

LOOKUPS: ContextVar[Lookups] = ContextVar("lookups")
VALUES = {
    "A": lambda record: record.address,
    "AAAA": lambda record: record.address,
    "MX": lambda record: (record.preference, record.exchange.to_text(True)),
    "PTR": lambda record: record.target.to_text(True),
    "TXT": lambda record: record.strings,
}


def look_up(name: str, kind: str, *unused: object) -> list[tuple[tuple[str, str], Any]]:
    if kind not in VALUES:  # the SPF record type, which RFC 7208 retired
        return []
    return [((name, kind), VALUES[kind](record)) for record in LOOKUPS.get()(name, kind)]


spf.DNSLookup = look_up  # pyspf's one way to choose a resolver


def check(lookups: Lookups, address: Address, sender: str, helo: str) -> list[Proof]:
    """A bounce, having no sender, is checked by its HELO name."""
    sender = normal(sender or f"postmaster@{helo}")
    domain = domain_of(sender)
    if "@" not in sender or not domain.isascii():
        return [Proof("spf", "none", "")]
    LOOKUPS.set(lookups)
    return [Proof("spf", spf.query(str(address), sender, helo).check()[0], domain)]
