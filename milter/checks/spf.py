"""SPF (RFC 7208) by pyspf, with its lookups made through the daemon's resolver."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import spf

from ..networks import Address
from ..senders import domain_of, normal
from .resolver import Lookups

# A sender's own record must not use up the lookups that the other checks need.
MOST_LOOKUPS = 40

LOOKUPS: ContextVar[Lookups] = ContextVar("lookups")
VALUES: dict[str, Callable[[Any], Any]] = {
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


def identity(sender: str, helo: str) -> str:
    """The address that is checked: a bounce, having no sender, goes by its HELO name."""
    return normal(sender or f"postmaster@{helo}")


def check(lookups: Lookups, address: Address, sender: str, helo: str) -> str:
    if "@" not in sender or not domain_of(sender).isascii():
        return "none"
    LOOKUPS.set(Lookups(lookups, MOST_LOOKUPS))
    return str(spf.query(str(address), sender, helo).check()[0])
