"""Results that a trusted host put in Authentication-Results (RFC 8601).

A sender can write that field too. A host deletes forgeries in its own name from the mail that it
handles (section 5), so only the name of a host that this message did pass is believed.
"""

import re
from collections.abc import Collection, Iterable

import authres
from msgspec import Struct

from ..senders import domain_of, normal
from .proof import Proof

AUTHSERV = re.compile(rb"\s*([\w.-]+)")


class Report(Struct, frozen=True):
    proofs: tuple[Proof, ...] = ()
    dmarc: tuple[tuple[str, str], ...] = ()  # (From domain, result)


def read_report(fields: Iterable[bytes], believed: Collection[str]) -> Report:
    """Where several fields report one method, the topmost is the latest and stands."""
    proofs: list[Proof] = []
    dmarc: list[tuple[str, str]] = []
    settled: set[str] = set()
    for field in fields:
        if not (name := AUTHSERV.match(field)) or name[1].decode().lower() not in believed:
            continue
        try:
            text = " ".join(field.decode("ascii", "replace").split())
            results = authres.AuthenticationResultsHeader.parse_value(text).results
        except (authres.AuthResError, RecursionError):
            continue
        results = [result for result in results if hasattr(result, "method")]
        for result in results:
            if result.method in settled:
                continue
            domains = {item.name: domain_of(normal(item.value or "")) for item in result.properties}
            if result.method == "spf":
                domain = domains.get("mailfrom") or domains.get("helo", "")
                proofs.append(Proof("spf", result.result, domain))
            elif result.method == "dkim":
                proofs.append(
                    Proof("dkim", result.result, domains.get("d") or domains.get("i", ""))
                )
            elif result.method == "dmarc":
                dmarc.append((domains.get("from", ""), result.result))
        settled.update(result.method for result in results)
    return Report(tuple(proofs), tuple(dmarc))
