"""DMARC (RFC 7489): whether SPF or DKIM speaks for the From domain, and what that domain asks."""

from collections.abc import Sequence

from dkim.util import InvalidTagValueList, parse_tag_value

from .domains import are_aligned, registered
from .proof import Proof
from .resolver import Lookups

Record = dict[bytes, bytes]

FAILURES = {b"quarantine": "quarantine", b"reject": "reject"}


def find_record(lookups: Lookups, domain: str) -> Record | None:
    """The domain's own record, or else its registered domain's with `sp` in force."""
    for name in dict.fromkeys((domain, registered(domain))):
        texts = [text.lower() for text in lookups.texts(f"_dmarc.{name}")]
        if texts := [text for text in texts if text.replace(b" ", b"").startswith(b"v=dmarc1;")]:
            try:
                record: Record = parse_tag_value(texts[0])
            except InvalidTagValueList:
                return None
            if name != domain and b"sp" in record:
                record[b"p"] = record[b"sp"]
            return record if len(texts) == 1 else None
    return None


def aligned_results(proofs: Sequence[Proof], domain: str, record: Record) -> set[str]:
    """The results of the proofs that could speak for a domain."""
    strict = {"spf": record.get(b"aspf") == b"s", "dkim": record.get(b"adkim") == b"s"}
    return {
        proof.result for proof in proofs if are_aligned(proof.domain, domain, strict[proof.method])
    }


def evaluate(proofs: Sequence[Proof], domain: str, record: Record) -> str:
    """pass, temperror, or for a failure: fail, quarantine or reject, as the domain asks."""
    results = aligned_results(proofs, domain, record)
    for result in ("pass", "temperror"):
        if result in results:
            return result
    # A policy that is still being phased in is not held against any one message.
    in_full = record.get(b"pct", b"100") == b"100"
    return FAILURES.get(record.get(b"p", b""), "fail") if in_full else "fail"
