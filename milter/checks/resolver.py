"""DNS lookups: cached for their TTL, shared between messages, and bounded for each message."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic, time
from typing import Any

import dns.exception
import dns.name
import dns.resolver

from ...engine.errors import ConfigError
from ..settings import Dns

logger = logging.getLogger(__name__)

CACHED = 20_000  # names
LONGEST_TTL = 3_600.0
NEGATIVE_TTL = 300.0  # at most, for a name that does not exist
FAILURE_TTL = 30.0  # a name that got no answer is left alone for this long
QUIET = 600.0  # seconds between warnings of failed lookups
MOST_RECORDS = 100

Records = tuple[Any, ...]  # dnspython's rdata
Lookup = Callable[[str, str], Records]  # by name and record type


class UnknownError(Exception):
    """A check has no result, which counts neither for a message nor against it."""


class NoAnswerError(UnknownError):
    """The server timed out or failed."""


class Entry:
    def __init__(self) -> None:
        self.outcome: Future[Records | str] = Future()  # the records, or why there are none
        self.expires = float("inf")


class Resolver:
    def __init__(self, settings: Dns) -> None:
        try:
            self._resolver = dns.resolver.Resolver(configure=not settings.servers)
        except dns.resolver.NoResolverConfiguration:
            raise ConfigError("/etc/resolv.conf names no server: set `dns.servers`") from None
        self._resolver.port = settings.port
        if settings.servers:
            self._resolver.nameservers = list(settings.servers)
        self._resolver.lifetime = settings.timeout
        self._resolver.timeout = settings.timeout / 2  # leaves time for a second try
        self._resolver.use_edns(0, payload=1232)
        self._entries: OrderedDict[tuple[str, str], Entry] = OrderedDict()
        self._lock = threading.Lock()
        self._quiet_until = 0.0

    def lookup(self, name: str, kind: str) -> Records:
        """Empty if the name does not exist or cannot. Raises NoAnswerError."""
        key = (name.lower().rstrip("."), kind)
        with self._lock:
            entry = self._entries.get(key)
            if is_new := entry is None or entry.expires <= monotonic():
                entry = self._entries[key] = Entry()
                if len(self._entries) > CACHED:
                    self._entries.popitem(last=False)
            self._entries.move_to_end(key)
        assert entry is not None
        if is_new:
            outcome, ttl = self._ask(*key)
            entry.expires = monotonic() + ttl
            entry.outcome.set_result(outcome)
        if isinstance(outcome := entry.outcome.result(), str):
            raise NoAnswerError(outcome)
        return outcome

    def note_failure(self, check: str, error: NoAnswerError) -> None:
        """Senders' own name servers fail all day, so this is said once in a while."""
        if (now := monotonic()) >= self._quiet_until:
            self._quiet_until = now + QUIET
            logger.warning("dns: %s got no answer (%s) and counts as unknown", check, error)

    def _ask(self, name: str, kind: str) -> tuple[Records | str, float]:
        try:
            absolute = dns.name.Name([*name.encode().split(b"."), b""])
        except (dns.exception.DNSException, UnicodeError):
            return (), NEGATIVE_TTL
        try:
            answer = self._resolver.resolve(absolute, kind, raise_on_no_answer=False)
        except dns.resolver.NXDOMAIN as error:
            ttls = [rrset.ttl for rrset in error.responses()[absolute].authority]  # type: ignore[no-untyped-call]
            return (), min([NEGATIVE_TTL, *ttls])
        except dns.exception.Timeout:
            return "timeout", FAILURE_TTL
        except Exception:  # other messages are waiting on this entry, so it must be settled
            return "server failure", FAILURE_TTL
        records = tuple(answer.rrset or ())[:MOST_RECORDS]
        return records, min(answer.expiration - time(), LONGEST_TTL if records else NEGATIVE_TTL)


class Lookups:
    """One message's or one check's share of the resolver."""

    def __init__(self, lookup: Lookup, budget: int) -> None:
        self._lookup = lookup
        self._tickets = iter(range(budget))

    def __call__(self, name: str, kind: str) -> Records:
        if next(self._tickets, None) is None:
            raise UnknownError("no lookups left")
        return self._lookup(name, kind)

    def texts(self, name: str) -> list[bytes]:
        return [b"".join(record.strings) for record in self(name, "TXT")]

    def close(self) -> None:
        self._tickets = iter(range(0))
