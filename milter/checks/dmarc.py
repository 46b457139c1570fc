"""DMARC (RFC 7489): whether SPF or DKIM speaks for the From domain, and what that domain asks."""

from collections.abc import Iterable

from dkim.util import InvalidTagValueList, parse_tag_value

from ...engine.message import Message
from ..senders import authors, domain_of
from .base import Answers, AuthResult, Auths, Check, CheckInput, Conclusions, Query
from .domains import are_aligned, registered
from .lookups import Lookups

Tags = dict[bytes, bytes]

FAILURES = {b"quarantine": "quarantine", b"reject": "reject"}


def find_record(lookups: Lookups, domain: str) -> Tags | None:
    """The domain's own record, or else its registered domain's with `sp` in force."""
    for name in dict.fromkeys((domain, registered(domain))):
        texts = [text.lower() for text in lookups.texts(f"_dmarc.{name}")]
        if texts := [text for text in texts if text.replace(b" ", b"").startswith(b"v=dmarc1;")]:
            try:
                record: Tags = parse_tag_value(texts[0])
            except InvalidTagValueList:
                return None
            if name != domain and b"sp" in record:
                record[b"p"] = record[b"sp"]
            return record if len(texts) == 1 else None
    return None


def aligned_results(auths: Auths, domain: str, record: Tags) -> set[str]:
    """The results of SPF and DKIM that could speak for a domain."""
    strict = {"spf": record.get(b"aspf") == b"s", "dkim": record.get(b"adkim") == b"s"}
    return {
        auth.result
        for auth in auths
        if auth.method in strict and are_aligned(auth.domain, domain, strict[auth.method])
    }


def evaluate(results: set[str], record: Tags) -> str:
    """pass, temperror, or for a failure: fail, quarantine or reject, as the domain asks."""
    for result in ("pass", "temperror"):
        if result in results:
            return result
    # A policy that is still being phased in is not held against any one message.
    in_full = record.get(b"pct", b"100") == b"100"
    return FAILURES.get(record.get(b"p", b""), "fail") if in_full else "fail"


def author_domain(message: Message) -> str:
    """Empty unless there is exactly one From address."""
    claimed = message.derived(authors)
    return domain_of(claimed[0]) if len(claimed) == 1 else ""


class Dmarc(Check[Tags | None]):
    """It also tells later checks whether From is proven, even where no record is looked up."""

    def ask_of_message(self, given: CheckInput) -> Iterable[Query[Tags | None]]:
        if self.dns.dmarc and (domain := author_domain(given.message)) and given.origin.is_outside:
            yield Query("DMARC", domain, lambda lookups: find_record(lookups, domain))

    def conclude(
        self, given: CheckInput, answers: Answers[Tags | None], earlier: Auths
    ) -> Conclusions:
        domain = author_domain(given.message)
        record = answers[0][1] if answers else None
        aligned = aligned_results(earlier, domain, record or {})
        reported = {auth.domain: auth.result for auth in earlier if auth.method == "dmarc"}
        result = evaluate(aligned, record) if record else reported.get(domain)
        yield from self.weighed("dmarc", result)
        if domain and (result == "pass" or "pass" in aligned):
            yield AuthResult("from", "pass", domain)
