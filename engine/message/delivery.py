"""The verdict that a message was delivered with, which its canonical form leaves out."""

import re

HEADER_END = re.compile(rb"\n\r?\n")
STATUS = re.compile(rb"\nX-Spam(?:ctl)?-Status:[ \t]*(yes|no)\b", re.IGNORECASE)


def delivered_as_spam(raw: bytes) -> bool | None:
    """What the topmost X-Spam-Status field says."""
    end = HEADER_END.search(raw)
    found = STATUS.search(b"\n" + raw[: end.start() if end else None])
    return found[1].lower() == b"yes" if found else None
