"""DKIM (RFC 6376, 8301) by dkimpy, within limits that keep a hostile signature cheap."""

import logging
import re

import dkim

from ...engine.message import limits
from ..senders import normal
from .proof import Proof
from .resolver import Lookups, NoAnswerError

MOST_SIGNATURES = 4
LONGEST_SIGNATURE = 4_096
LONGEST_KEY = 1_000  # bytes of the record: enough for 4,096 bits of RSA
LONGEST_HEADER = 256 << 10

BLANKS = re.compile(rb"[ \t]{2,}")

# dkimpy logs each bad key as an error, which is the sender's and not the admin's.
QUIET = logging.Logger("dkim", logging.CRITICAL)


def check(lookups: Lookups, raw: bytes) -> list[Proof]:
    """One proof a signature. `raw` has CRLF line ends in its body."""
    head, _, body = raw.partition(b"\r\n\r\n")
    try:
        verifier = dkim.DKIM(head[:LONGEST_HEADER] + b"\r\n\r\n", logger=QUIET)
    except dkim.DKIMException:
        return [Proof("dkim", "permerror", "")]
    if len(head) > LONGEST_HEADER or len(verifier.headers) > limits.FIELDS:
        return [Proof("dkim", "temperror", "")]
    signatures = [value for name, value in verifier.headers if name.lower() == b"dkim-signature"]
    return [
        verify(lookups, verifier, index, body)
        for index, signature in enumerate(signatures[:MOST_SIGNATURES])
        if len(signature) <= LONGEST_SIGNATURE
    ]


def trimmed(body: bytes, relaxed: bool) -> bytes:
    """A body with the same canonical form, on which dkimpy is quick. It takes time quadratic in a
    run of blanks, and drops the empty lines at the end one by one."""
    return (
        BLANKS.sub(b" ", body).rstrip(b" \t\r\n") if relaxed else body.rstrip(b"\r\n")
    ) + b"\r\n"


def verify(lookups: Lookups, verifier: dkim.DKIM, index: int, body: bytes) -> Proof:
    def key(name: bytes, timeout: float) -> bytes | None:
        records = lookups.texts(name.decode(errors="replace"))
        return next((text for text in records if b"p=" in text and len(text) <= LONGEST_KEY), None)

    domain = ""
    try:
        tags = verifier.verify_headerprep(index)[0]
        domain = normal(tags[b"d"].decode())
        # Anyone can append to a body that is signed only in part, and SHA-1 is broken.
        if b"l" in tags or tags[b"a"] == b"rsa-sha1":
            return Proof("dkim", "policy", domain)
        verifier.body = trimmed(body, relaxed=b"/relaxed" in tags.get(b"c", b""))
        return Proof("dkim", "pass" if verifier.verify(index, key) else "fail", domain)
    except NoAnswerError:
        return Proof("dkim", "temperror", domain)
    except (dkim.DKIMException, ValueError, LookupError):
        return Proof("dkim", "fail", domain)
