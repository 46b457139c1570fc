"""Forward-confirmed reverse DNS (RFC 8601, section 3)."""

from collections.abc import Iterable
from ipaddress import ip_address
from typing import Literal

from ..networks import Address
from .base import Answers, Auths, Check, CheckInput, Conclusions, Query
from .lookups import Lookups

MOST_NAMES = 4


def confirm(lookups: Lookups, address: Address) -> Literal["pass", "none", "forged"]:
    names = lookups(address.reverse_pointer, "PTR")
    kind = "A" if address.version == 4 else "AAAA"
    for name in names[:MOST_NAMES]:
        if any(ip_address(found.address) == address for found in lookups(str(name.target), kind)):
            return "pass"
    return "forged" if names else "none"


class ReverseDns(Check[str]):
    def ask_of_host(self, address: Address, helo: str, sender: str) -> Iterable[Query[str]]:
        yield Query("RDNS", str(address), lambda lookups: confirm(lookups, address))

    def conclude(self, given: CheckInput, answers: Answers[str], earlier: Auths) -> Conclusions:
        for _, result in answers:
            yield from self.weighed("rdns", result)
