"""DKIM (RFC 6376, 8301) by dkimpy, within limits that keep a hostile signature cheap."""

import logging
import re
from collections.abc import Iterable
from functools import partial

import dkim

from ...engine.message import limits
from ..senders import normal
from .base import CheckInput, DomainAuthCheck, Query
from .lookups import Lookups, UnknownError

LONGEST_SIGNATURE = 4_096
LONGEST_KEY = 1_000  # bytes of the record: enough for 4,096 bits of RSA
LONGEST_HEADER = 256 << 10

SIGNER = re.compile(rb"(?:^|;)\s{0,99}d\s{0,99}=\s{0,99}([^;\s]{1,255})")
BLANKS = re.compile(rb"[ \t]{2,}")

# dkimpy logs each bad key as an error, which is the sender's and not the admin's.
QUIET = logging.Logger("dkim", logging.CRITICAL)


def signer(signature: bytes) -> str:
    """The domain that a signature speaks for, if it verifies."""
    found = SIGNER.search(signature)
    return normal(found[1].decode(errors="replace")) if found else ""


def verify(raw: bytearray | None, index: int, signature: bytes, lookups: Lookups) -> str:
    """The result of one signature. `raw` is None for a message that was too large to keep."""

    def key(name: bytes, timeout: float) -> bytes | None:
        records = lookups.texts(name.decode(errors="replace"))
        return next((text for text in records if b"p=" in text and len(text) <= LONGEST_KEY), None)

    end = raw.find(b"\r\n\r\n", 0, LONGEST_HEADER) + 4 if raw else 0
    if not raw or end < 4 or len(signature) > LONGEST_SIGNATURE:
        raise UnknownError("too large")
    try:
        verifier = dkim.DKIM(bytes(raw[:end]), logger=QUIET)
        if len(verifier.headers) > limits.FIELDS:
            raise UnknownError("too many fields")
        tags = verifier.verify_headerprep(index)[0]
        if normal(tags[b"d"].decode()) != signer(signature):
            return "fail"
        # Anyone can append to a body that is signed only in part, and SHA-1 is broken.
        if b"l" in tags or tags[b"a"] == b"rsa-sha1":
            return "policy"
        verifier.body = trimmed(bytes(raw[end:]), relaxed=b"/relaxed" in tags.get(b"c", b""))
        return "pass" if verifier.verify(index, key) else "fail"
    except (dkim.DKIMException, ValueError, LookupError, TypeError):
        return "fail"


def trimmed(body: bytes, relaxed: bool) -> bytes:
    """A body with the same canonical form, on which dkimpy is quick. It takes time quadratic in a
    run of blanks, and drops the empty lines at the end one by one."""
    if relaxed:
        return BLANKS.sub(b" ", body).rstrip(b" \t\r\n") + b"\r\n"
    return body.rstrip(b"\r\n") + b"\r\n"


class Dkim(DomainAuthCheck):
    method = "dkim"

    def ask_of_message(self, given: CheckInput) -> Iterable[Query[str]]:
        incoming = given.incoming
        for index, signature in enumerate(incoming.signatures if self.dns.dkim else ()):
            yield Query("DKIM", signer(signature), partial(verify, incoming.raw, index, signature))
