"""Registered domains as the DNS checks need them: for alignment, and to look links up."""

import re
from collections.abc import Iterable

from ...engine.message import Link, host_of, registered_domain
from ..senders import normal

NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")


def registered(domain: str) -> str:
    """example.co.uk for mail.example.co.uk. A public suffix stands for itself."""
    return registered_domain(domain.lower().encode(errors="replace")).decode(errors="replace")


def are_aligned(first: str, second: str, strict: bool = False) -> bool:
    """RFC 7489, section 3.1."""
    return first == second or (not strict and registered(first) == registered(second))


def linked_domains(links: Iterable[Link], most: int) -> list[str]:
    """The registered domains of links, in order. If there are too many, those from both ends."""
    domains: dict[str, None] = {}
    for host in dict.fromkeys(host_of(link.target)[-255:] for link in links):
        if NAME.fullmatch(name := normal(host.decode(errors="replace"))):
            domains[registered(name)] = None
    found = list(domains)
    return found if len(found) <= most else found[: most // 2] + found[-(most // 2) :]
