"""Take off the report in which SpamAssassin wraps spam."""

import re

from ..message import read

# The attachment that SpamAssassin's `report_safe` makes of the spam.
REPORT_SAFE = re.compile(rb"x-spam-type=original")
REPORT_SAFE_BYTES = 64 << 10  # its report comes first, and is shorter than this
WRAPPERS = 4  # each SpamAssassin on the way may have added one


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
