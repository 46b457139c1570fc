"""Turn what a person hands over into lessons under their name."""

import re
import time

from msgspec import Struct

from ..journal.records import Lesson, Origin, Outcome
from ..message import attached_messages, read
from .wrappers import unwrapped

NAME_LENGTH = 254  # of a teacher: the longest mail address
HEADER_END = re.compile(rb"\n\r?\n")
STATUS = re.compile(rb"\nX-Spam(?:ctl)?-Status:[ \t]*(yes|no)\b", re.IGNORECASE)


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


def delivered_as_spam(raw: bytes) -> bool | None:
    """What the topmost X-Spam-Status field says."""
    end = HEADER_END.search(raw)
    found = STATUS.search(b"\n" + raw[: end.start() if end else None])
    return found[1].lower() == b"yes" if found else None
