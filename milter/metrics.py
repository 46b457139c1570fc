"""Prometheus metrics, served on loopback."""

from collections.abc import Sized

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    start_http_server,
)

from ..engine.errors import UnavailableError
from ..engine.filter import Filter
from .event import DecisionEvent

SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    def __init__(self, port: int, spam_filter: Filter, in_progress: Sized) -> None:
        registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"spamctl_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"spamctl_{name}", meaning, labels, registry=registry)

        self._messages = counter("messages", "Messages decided.", "verdict", "action")
        self._faults = counter("faults", "Messages not scored, or over a limit.", "reason")
        self._hits = counter("policy_hits", "Results of DNS checks and lists.", "name")
        self._unknown = counter("dns_unknown", "Checks that got no answer.", "name")
        self._seconds = Histogram(
            "spamctl_decision_seconds",
            "From the end of a message to its decision.",
            buckets=SECONDS,
            registry=registry,
        )
        lessons = gauge("lessons", "Messages learned.", "label")
        lessons.labels("ham").set_function(lambda: spam_filter.engine.ham)
        lessons.labels("spam").set_function(lambda: spam_filter.engine.spam)
        gauge("trained", "1 once it can flag mail.").set_function(lambda: spam_filter.engine.ready)
        gauge("journal_position", "Last entry learned.").set_function(lambda: spam_filter.position)
        gauge("journal_lag", "Entries still to learn.").set_function(lambda: spam_filter.lag)
        gauge("journal_up", "0 while it fails.").set_function(lambda: not spam_filter.trouble)
        gauge("in_progress", "Messages being received.").set_function(lambda: len(in_progress))
        try:
            start_http_server(port, "127.0.0.1", registry)
        except OSError as error:
            raise UnavailableError(f"cannot serve metrics on {port}: {error.strerror}") from None

    def record(self, event: DecisionEvent) -> None:
        decision = event.decision
        self._messages.labels(decision.kind, decision.action).inc()
        self._seconds.observe(event.seconds)
        for reason in (decision.fault,) if decision.fault else decision.limits:
            self._faults.labels(reason).inc()
        for hit in decision.hits:
            self._hits.labels(hit.name).inc()
        for name in decision.unknown:
            self._unknown.labels(name).inc()
