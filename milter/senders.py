"""The addresses that a message claims to come from, and lists of addresses and domains."""

from collections.abc import Iterable
from contextlib import suppress
from email.utils import getaddresses

from ..engine.message import Message

LONGEST_FIELD = 2_000
MOST_FIELDS = 10
UNLISTED = 0


def normal(address: str) -> str:
    """An address or a domain in lower case, with the domain as the DNS spells it."""
    local, at, domain = address.lower().rpartition("@")
    with suppress(UnicodeError):
        domain = domain if domain.isascii() else domain[:255].encode("idna").decode()
    return local + at + domain.rstrip(".")


def domain_of(address: str) -> str:
    return address.rpartition("@")[2]


def authors(message: Message) -> list[str]:
    """Every address in every From field; "" for one that cannot be read."""
    fields = [value for name, value in message.fields if name.lower() == b"from"]
    found = []
    for value in fields[:MOST_FIELDS]:
        try:
            pairs = getaddresses([value[:LONGEST_FIELD].decode(errors="replace")])
        except RecursionError:  # comments nest
            pairs = [("", "")]
        found += [normal(address) if "@" in address else "" for _, address in pairs]
        found += [""] * (len(value) > LONGEST_FIELD)
    return found


class Senders:
    """A domain stands for its subdomains too."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._entries = frozenset(normal(entry.removeprefix("@")) for entry in entries)

    def __bool__(self) -> bool:
        return bool(self._entries)

    def closest(self, address: str) -> int:
        """The length of the most specific entry that covers a `normal` address, or UNLISTED."""
        if address in self._entries:
            return len(address)
        domain = domain_of(address)[-255:]
        while domain and domain not in self._entries:
            domain = domain.partition(".")[2]
        return len(domain)
