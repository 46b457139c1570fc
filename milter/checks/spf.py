"""SPF (RFC 7208) by pyspf, with its lookups made through the daemon's resolver."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

import spf

from ..networks import Address
from ..senders import domain_of, normal
from .base import DomainAuthCheck, Query
from .lookups import Lookups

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


def verify(lookups: Lookups, address: Address, sender: str, helo: str) -> str:
    if "@" not in sender or not domain_of(sender).isascii():
        return "none"
    LOOKUPS.set(Lookups(lookups, MOST_LOOKUPS))
    return str(spf.query(str(address), sender, helo).check()[0])


class Spf(DomainAuthCheck):
    method = "spf"

    def ask_of_host(self, address: Address, helo: str, sender: str) -> Iterable[Query[str]]:
        if self.dns.spf:
            name = normal(sender or f"postmaster@{helo}")  # a bounce goes by its HELO name
            yield Query("SPF", domain_of(name), lambda ask: verify(ask, address, name, helo))
