"""From a transaction to a decision, under one version of the configuration."""

import logging
import os
from collections.abc import Callable
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

from msgspec import Struct

from ..engine.errors import ConfigError
from ..engine.filter import Filter
from ..engine.message import Message
from ..engine.settings import Scoring
from ..engine.verdict import Verdict
from .decision import Decision, Findings
from .log import Log, describe
from .origin import Origin, first_untrusted
from .policy import Rules
from .scorers import DeadlineError, Scorers
from .settings import Dns, Milter, Policy
from .transaction import Transaction

if TYPE_CHECKING:
    from .checks.inquiry import Checks

logger = logging.getLogger(__name__)

NOTHING_FOUND = Findings()


class Setup:
    """What a reload replaces. A message keeps the one that it began under."""

    def __init__(self, milter: Milter, policy: Policy, dns: Dns, scoring: Scoring) -> None:
        if policy.allow_senders and not dns.authenticates:
            raise ConfigError(
                "`policy.allow_senders` needs `dns.spf`, `dns.dkim` or `dns.trusted_authserv`,"
                " since anyone can forge From"
            )
        self.milter, self.policy, self.dns = milter, policy, dns
        self.rules = Rules(policy, scoring.unsure, milter.on_fault == "tempfail")
        self.checks: Checks | None = None
        if dns.looks_up or dns.authenticates:
            from .checks import inquiry

            self.checks = inquiry.Checks(dns)

    def begin(self, client: Origin, sender: str, authenticated: bool) -> Transaction:
        transaction = Transaction(
            client, sender, authenticated, self.milter.deadline, keep_raw=self.dns.dkim
        )
        # Behind a trusted relay, there is nothing to ask about until the Received fields come.
        rules = self.rules
        if self.checks and not (
            authenticated or client.address in rules.trusted or client.address in rules.submission
        ):
            transaction.inquiry = self.checks.start(client, sender)
        return transaction


class Scored(Struct, frozen=True):
    message: Message
    verdict: Verdict
    limits: list[str]
    position: int


class Service:
    def __init__(self, spam_filter: Filter, setup: Setup, log: Log) -> None:
        self.setup = setup
        self.observer: Callable[[Decision, float], None] | None = None
        self._filter = spam_filter
        self._log = log
        # The spare thread keeps small mail moving past large. More would make waits less even.
        self._scorers = Scorers(len(os.sched_getaffinity(0)) + 1)

    def conclude(self, setup: Setup, transaction: Transaction, queue_id: str) -> Decision:
        """Decide and log. Whatever goes wrong, there is a decision."""
        started = monotonic()
        rules = setup.rules
        origin, message_id, position = transaction.client, b"", ""
        try:
            origin = first_untrusted(origin, transaction.received, rules.trusted)
            if transaction.authenticated:
                decision = Decision("unscored", exempt="authenticated")
            elif origin.address in rules.submission:
                decision = Decision("unscored", exempt="submission")
            else:
                work = partial(self._score, setup, transaction, origin)
                scored = self._scorers.run(work, setup.milter.deadline)
                decision = self._decide(rules, transaction, origin, scored)
                message_id = scored.message.parts[0].field(b"message-id")
                position = f" position={scored.position}"
        except DeadlineError:
            decision = rules.failed("deadline")
        except Exception:
            logger.exception("%s: internal error", queue_id)
            decision = rules.failed("error")
        seconds = monotonic() - started
        line = describe(queue_id, transaction, origin, message_id, decision)
        mode = " mode=observe" if setup.policy.observe else ""
        self._log.write(f"{line}{position}{mode} ms={seconds * 1000:.1f}")
        if self.observer:
            self.observer(decision, seconds)
        return decision

    def _score(self, setup: Setup, transaction: Transaction, origin: Origin) -> Scored:
        message = transaction.finish()
        if setup.checks:  # their lookups go on while the content is scored
            inquiry = transaction.inquiry or setup.checks.start(origin, transaction.sender)
            transaction.inquiry = inquiry
            inquiry.examine(message, transaction)
        position = self._filter.position
        verdict = self._filter.classify(message, with_rules=True)
        return Scored(message, verdict, message.limits, position)

    def _decide(
        self, rules: Rules, transaction: Transaction, origin: Origin, scored: Scored
    ) -> Decision:
        findings = transaction.inquiry.findings() if transaction.inquiry else NOTHING_FOUND
        listing = rules.listing(scored.message, origin, transaction.sender, findings.aligned)
        limits = (*scored.limits, *sorted(transaction.limits))
        return rules.decide(scored.verdict, findings, listing, limits)
