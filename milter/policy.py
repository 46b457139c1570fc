"""The one place where a content score and the results of checks become an action."""

from ..engine.engine import GTUBE_VERDICT
from ..engine.verdict import Kind, Verdict
from .decision import Action, CheckResults, Decision, Fault, Hit
from .settings import Policy

# How far past its threshold an override puts a message, whatever else is known of it.
DECISIVE = 100.0


class Decider:
    """Applies the thresholds of `[policy]`."""

    def __init__(self, settings: Policy, unsure: float, tempfail: bool) -> None:
        self.settings = settings
        self._unsure = unsure
        self._tempfail = tempfail

    def decide(self, content: Verdict, results: CheckResults, limits: tuple[str, ...]) -> Decision:
        hits, override = results.hits, results.override
        score = None
        if content.kind != "untrained":
            score = content.score + sum([hit.weight for hit in hits])
        if override and content != GTUBE_VERDICT:
            before = score or 0.0
            if override.spam:
                score = max(before, self._strictest()) + DECISIVE
            else:
                score = min(before, self._unsure, self.settings.tag, 0.0) - DECISIVE
            hits += (Hit(override.name, score - before),)
        kind, action = self._grade(score)
        if limits and self._tempfail and action not in ("quarantine", "reject"):
            action = "tempfail"
        return Decision(kind, action, score, content, hits, results.unknown, limits)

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
