"""A lesson as it is handed to the journal, and what can become of it."""

import re
import time
from collections import Counter
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ..message import attached_messages, read

# Who stands behind a lesson: an admin's command, a user's mail client, or the sweep of a Maildir.
Origin = Literal["admin", "client", "sweep"]
Outcome = Literal[
    "new",
    "relabelled",
    "known",  # already there with this label
    "held",  # past its teacher's daily limit: waits for the admin
    "queued",  # in the spool, on its way to the journal
    "overruled",  # a person's lesson, or a later one, says otherwise
    "over_limit",  # swept ham past the daily limit; the next sweep offers it again
    "empty",
    "no_attachment",  # a report that has no message attached
]
Summary = Counter[Outcome]
Time = Annotated[float, Meta(ge=0, le=1e11)]  # seconds since 1970

NAME_LENGTH = 254  # of a teacher: the longest mail address
HEADER_END = re.compile(rb"\n\r?\n")
STATUS = re.compile(rb"\nX-Spam(?:ctl)?-Status:[ \t]*(yes|no)\b", re.IGNORECASE)
# The attachment that SpamAssassin's `report_safe` makes of the spam.
REPORT_SAFE = re.compile(rb"x-spam-type=original")
REPORT_SAFE_BYTES = 64 << 10  # its report comes first, and is shorter than this
WRAPPERS = 4  # each SpamAssassin on the way may have added one


class Lesson(Struct, frozen=True, gc=False, array_like=True):
    identity: bytes
    stored: bytes
    spam: bool
    time: Time
    teacher: str
    origin: Origin
    verdict: bool | None  # whether it was delivered as spam; None if it bore no verdict


class Teacher(Struct, frozen=True):
    name: str
    origin: Origin = "admin"

    def lessons(self, raw: bytes, spam: bool, attached: bool = False) -> list[Lesson | Outcome]:
        """What a message teaches, or why nothing. `attached` takes it for a forwarded report."""
        reported = attached_messages(raw) if attached else [raw]
        return [self._lesson(one, spam) for one in reported] or ["no_attachment"]

    def _lesson(self, raw: bytes, spam: bool) -> Lesson | Outcome:
        if not raw or raw.isspace():
            return "empty"
        verdict = delivered_as_spam(raw)
        message = read(unwrapped(raw), identify=True)
        name = self.name[:NAME_LENGTH]
        return Lesson(
            message.identity, message.stored, spam, time.time(), name, self.origin, verdict
        )


def learned(summary: Summary) -> int:
    """How many of the lessons went into the journal."""
    return summary["new"] + summary["relabelled"]


def delivered_as_spam(raw: bytes) -> bool | None:
    """What the topmost X-Spam-Status field says."""
    end = HEADER_END.search(raw)
    found = STATUS.search(b"\n" + raw[: end.start() if end else None])
    return found[1].lower() == b"yes" if found else None


def unwrapped(raw: bytes) -> bytes:
    """The original inside SpamAssassin's wrapper; any other message as it is."""
    for _ in range(WRAPPERS):
        if not REPORT_SAFE.search(raw, 0, REPORT_SAFE_BYTES):
            break
        top, *parts = read(raw).parts
        children = [part for part in parts if part.parent is top]
        if top.content_type != "multipart/mixed" or len(children) != 2:
            break
        original = children[1]
        if original.parameters.get("x-spam-type") != b"original":
            break
        start, stop = original.span
        # With `report_safe 2` the original is attached as plain text.
        raw = original.decoded(raw[start:stop] or original.body) or raw
    return raw
