"""Forward-confirmed reverse DNS (RFC 8601, section 3)."""

from ipaddress import ip_address
from typing import Literal

from ..networks import Address
from .resolver import Lookups

MOST_NAMES = 4


def confirm(lookups: Lookups, address: Address) -> Literal["pass", "none", "forged"]:
    names = lookups(address.reverse_pointer, "PTR")
    kind = "A" if address.version == 4 else "AAAA"
    for name in names[:MOST_NAMES]:
        if any(ip_address(found.address) == address for found in lookups(str(name.target), kind)):
            return "pass"
    return "forged" if names else "none"
