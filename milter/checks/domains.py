"""Registered domains, by the Public Suffix List."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from publicsuffixlist import PublicSuffixList

from ...engine.message import Link
from ..senders import normal

SUFFIXES = PublicSuffixList()
# As a browser reads it: any slashes after the scheme, and the host after the last "@".
HOST = re.compile(r"(?:(?:https?|ftp):[/\\]*|//|(?=www\.))(?:[^/\\?#]*@)?([^/\\?#:\s]+)", re.I)
NAME = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")


def registered(domain: str) -> str:
    """example.co.uk for mail.example.co.uk. A public suffix stands for itself."""
    return str(SUFFIXES.privatesuffix(domain) or domain)


def are_aligned(first: str, second: str, strict: bool = False) -> bool:
    """RFC 7489, section 3.1."""
    return first == second or (not strict and registered(first) == registered(second))


def linked_domains(links: Iterable[Link], most: int) -> list[str]:
    """The registered domains of links, in order. If there are too many, those from both ends."""
    hosts = (HOST.match(link.target.decode(errors="replace").strip()) for link in links)
    domains: dict[str, None] = {}
    for host in dict.fromkeys(found[1][-255:] for found in hosts if found):
        if NAME.fullmatch(name := normal(unquote(host))):
            domains[registered(name)] = None
    found = list(domains)
    return found if len(found) <= most else found[: most // 2] + found[-(most // 2) :]
