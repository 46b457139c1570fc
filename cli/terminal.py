"""Mail text on its way to a terminal, where a control character would be a command."""

import re
import sys

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
LAYOUT = "\n\t"


def printable(text: str, keep: str = "") -> str:
    """Replace each control character, but for those in `keep`, with U+FFFD."""
    return CONTROLS.sub(lambda found: found[0] if found[0] in keep else "\ufffd", text)


def warn(text: object) -> None:
    print(f"spamctl: {printable(' '.join(str(text).splitlines()))}", file=sys.stderr)
