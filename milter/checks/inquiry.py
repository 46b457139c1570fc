"""All the checks of one message: each starts as soon as it can, and they share one deadline."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from time import monotonic
from typing import Any, TypeVar

from ...engine.message import Message
from ..decision import Findings, Hit
from ..origin import Origin
from ..senders import authors, domain_of, normal
from ..settings import Dns
from ..transaction import Transaction
from . import dkim, dmarc, rdns, spf
from .blocklist import Zone, reversed_form
from .domains import linked_domains
from .proof import Method, Proof
from .reported import Report, read_report
from .resolver import Lookups, NoAnswerError, Resolver, UnknownError

logger = logging.getLogger(__name__)

T = TypeVar("T")

CHECKS = ("RDNS", "SPF", "DKIM", "DMARC")
MOST_DOMAINS = 20  # of one message's links
# Checks in progress at once, for all messages. A thread starts only when none is idle.
POOL = ThreadPoolExecutor(256, thread_name_prefix="dns")


class Checks:
    """The `[dns]` section, ready to apply."""

    def __init__(self, settings: Dns) -> None:
        self.settings = settings
        self.resolver = Resolver(settings) if settings.looks_up else None
        self.zones = [Zone(entry) for entry in settings.lists]
        self.authserv = frozenset(map(normal, settings.trusted_authserv))

    def start(self, origin: Origin, sender: str) -> "Inquiry":
        return Inquiry(self, origin, sender)


class Inquiry:
    def __init__(self, checks: Checks, origin: Origin, sender: str) -> None:
        """Start what the envelope allows."""
        self._checks, self._origin = checks, origin
        self._settings = settings = checks.settings
        self._lookups = checks.resolver and Lookups(checks.resolver.lookup, settings.max_lookups)
        self._listings: list[tuple[Zone, Future[bool]]] = []
        self._proving: list[tuple[Method, str, Future[str]]] = []  # each with its domain
        self._running: dict[str, Future[Any]] = {}
        self._report = Report()
        self._author = ""
        self._deadline = 0.0
        if (address := origin.address) is None or not origin.is_outside:
            return
        for zone in checks.zones:
            if zone.covers(address):
                self._ask(zone, reversed_form(address))
        if settings.rdns:
            self._running["RDNS"] = self._start(rdns.confirm, address)
        if settings.spf:
            helo = origin.hop.helo.decode(errors="replace")
            sender = spf.identity(sender, helo)
            job = self._start(spf.check, address, sender, helo)
            self._proving.append(("spf", domain_of(sender), job))

    def examine(self, message: Message, transaction: Transaction) -> None:
        """Start what needs the whole message, and the clock."""
        settings, checks = self._settings, self._checks
        self._deadline = monotonic() + settings.timeout
        claimed = authors(message)
        self._author = domain_of(claimed[0]) if len(claimed) == 1 else ""
        passed = {self._origin.receiver, transaction.client.receiver}
        self._report = read_report(transaction.authentication_results, checks.authserv & passed)
        for index, signature in enumerate(transaction.signatures if settings.dkim else ()):
            job = self._start(dkim.check, transaction.raw, index, signature)
            self._proving.append(("dkim", dkim.signer(signature), job))
        if settings.dmarc and self._author and self._origin.is_outside:
            self._running["DMARC"] = self._start(dmarc.find_record, self._author)
        if zones := [zone for zone in checks.zones if zone.settings.kind == "domain"]:
            for domain in linked_domains(message.links, MOST_DOMAINS):
                for zone in zones:
                    self._ask(zone, domain)

    def findings(self) -> Findings:
        """Wait for the checks, but not past the deadline."""
        wait(self._futures(), max(self._deadline - monotonic(), 0))
        unknown: dict[str, None] = {}
        hits: dict[str, float] = {}
        for zone, future in self._listings:
            if self._outcome(zone.settings.name, future, unknown):
                hits[zone.settings.name] = zone.settings.weight
        found = {name: self._outcome(name, job, unknown) for name, job in self._running.items()}
        proofs = [p for p in self._report.proofs if not getattr(self._settings, p.method)]
        for method, domain, job in self._proving:
            outcome = self._outcome(method.upper(), job, unknown)
            proofs.append(Proof(method, outcome or "temperror", domain))
        results = {
            "rdns": found.get("RDNS"),
            "spf": strongest(proofs, "spf"),
            "dkim": strongest(proofs, "dkim"),
            "dmarc": dict(self._report.dmarc).get(self._author),
        }
        if record := found.get("DMARC"):
            results["dmarc"] = dmarc.evaluate(proofs, self._author, record)
        for check, result in results.items():
            weight = getattr(self._settings.weights, f"{check}_{result}", None)
            if weight is not None:
                hits[f"{check}_{result}".upper()] = weight
            elif result == "temperror":
                unknown[check.upper()] = None
        aligned = bool(self._author) and (
            results["dmarc"] == "pass"
            or "pass" in dmarc.aligned_results(proofs, self._author, record or {})
        )
        return Findings(tuple(map(Hit._make, hits.items())), tuple(unknown), aligned)

    def close(self) -> None:
        """Ask nothing more."""
        if self._lookups:
            self._lookups.close()
        for future in self._futures():
            future.cancel()

    def _futures(self) -> list[Future[Any]]:
        listings = [job for _, job in self._listings]
        return [*self._running.values(), *listings, *(job for _, _, job in self._proving)]

    def _ask(self, zone: Zone, key: str) -> None:
        self._listings.append((zone, self._start(zone.lists, key)))

    def _start(self, check: Callable[..., T], *arguments: object) -> Future[T]:
        return POOL.submit(check, self._lookups, *arguments)

    def _outcome(self, name: str, future: Future[Any], unknown: dict[str, None]) -> Any:
        try:
            if not future.done():
                raise NoAnswerError("timeout")
            return future.result()
        except NoAnswerError as error:
            if name in CHECKS and self._checks.resolver:  # a list speaks for itself
                self._checks.resolver.note_failure(name, error)
        except UnknownError:
            pass
        except Exception:  # a library's, on a sender's record: no reason to lose the verdict
            logger.exception("dns: %s failed and counts as unknown", name)
        unknown[name] = None
        return None


def strongest(proofs: list[Proof], method: Method) -> str | None:
    results = {proof.result for proof in proofs if proof.method == method}
    return next((r for r in ("pass", "temperror", "fail", "softfail") if r in results), None)
