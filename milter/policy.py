"""The one place where a content score, checks and lists become an action."""

from ..engine.engine import GTUBE_VERDICT
from ..engine.message import Message
from ..engine.verdict import Kind, Verdict
from .decision import Action, Decision, Fault, Findings, Hit
from .networks import Networks
from .origin import Origin
from .senders import UNLISTED, Senders, authors, normal
from .settings import Policy

LOOPBACK = ("127.0.0.0/8", "::1")
# How far past its threshold a list puts a message, whatever else is known of it.
DECISIVE = 100.0


class Rules:
    """The `[policy]` section, ready to apply."""

    def __init__(self, settings: Policy, unsure: float, tempfail: bool) -> None:
        self.settings = settings
        self.trusted = Networks(LOOPBACK + settings.trusted_relays)
        self.submission = Networks(settings.submission_networks)
        self._unsure = unsure
        self._tempfail = tempfail
        self._allow_senders = Senders(settings.allow_senders)
        self._deny_senders = Senders(settings.deny_senders)
        self._allow_networks = Networks(settings.allow_networks)
        self._deny_networks = Networks(settings.deny_networks)

    def listing(self, message: Message, origin: Origin, sender: str, aligned: bool) -> str | None:
        """The name of the list entry that settles the message, if any.

        Senders come before networks, and the more specific entry wins; in a tie, denial does.
        """
        name = None
        if self._allow_senders or self._deny_senders:
            claimed = authors(message)
            denied = max(map(self._deny_senders.closest, [normal(sender), *claimed]))
            allowed = max(map(self._allow_senders.closest, claimed), default=UNLISTED)
            if aligned and allowed > denied:
                return "ALLOW_SENDER"
            if denied != UNLISTED:
                return "DENY_SENDER"
            name = "ALLOW_UNPROVEN" if allowed != UNLISTED else None
        allowed = self._allow_networks.longest_prefix(origin.address)
        denied = self._deny_networks.longest_prefix(origin.address)
        if allowed > denied:
            return "ALLOW_NETWORK"
        return "DENY_NETWORK" if denied >= 0 else name

    def decide(
        self, content: Verdict, findings: Findings, listing: str | None, limits: tuple[str, ...]
    ) -> Decision:
        hits = findings.hits
        score = None
        if content.kind != "untrained":
            score = content.score + sum([hit.weight for hit in hits])
        if listing == "ALLOW_UNPROVEN":
            hits += (Hit(listing, 0.0),)
        elif listing and content != GTUBE_VERDICT:
            before = score or 0.0
            if listing.startswith("DENY"):
                score = max(before, self._strictest()) + DECISIVE
            else:
                score = min(before, self._unsure, self.settings.tag, 0.0) - DECISIVE
            hits += (Hit(listing, score - before),)
        kind, action = self._grade(score)
        if limits and self._tempfail and action not in ("quarantine", "reject"):
            action = "tempfail"
        return Decision(kind, action, score, content, hits, findings.unknown, limits)

    def failed(self, fault: Fault) -> Decision:
        return Decision("unscored", "tempfail" if self._tempfail else "deliver", fault=fault)

    def _strictest(self) -> float:
        settings = self.settings
        return max(settings.tag, settings.quarantine or 0.0, settings.reject or 0.0)

    def _grade(self, score: float | None) -> tuple[Kind, Action]:
        settings = self.settings
        if score is None:
            return "untrained", "deliver"
        if score < settings.tag:
            return "unsure" if score >= self._unsure else "ham", "deliver"
        if settings.reject is not None and score >= settings.reject:
            return "spam", "reject"
        if settings.quarantine is not None and score >= settings.quarantine:
            return "spam", "quarantine"
        return "spam", "tag"
