"""Mail text on its way to a terminal, where a control character would be a command."""

import re
import sys

# C0, DEL and C1; line separators and Unicode's Bidi_Control; the bytes of a name that is not UTF-8.
CONTROLS = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
LAYOUT = "\n\t"
LONGEST_WARNING = 1_000  # characters


def printable(text: str, keep: str = "") -> str:
    """Replace each control character, but for those in `keep`, with U+FFFD."""
    if text.isprintable():  # usual, and spares compiling the pattern
        return text
    return re.sub(CONTROLS, lambda found: found[0] if found[0] in keep else "\ufffd", text)


def printable_json(value: object, indent: int = 0) -> bytes:
    """JSON with every control character escaped, so that it still parses to the same value."""
    import msgspec  # here, since `warn` must be able to say that it would not load

    try:
        encoded = msgspec.json.encode(value)
    except UnicodeEncodeError:  # msgspec cannot write the name of a file that is not UTF-8
        import json

        return json.dumps(msgspec.to_builtins(value), indent=indent or None).encode()
    if indent:
        encoded = msgspec.json.format(encoded, indent=indent)
    if encoded.isascii() and 0x7F not in encoded:
        return encoded

    def escape(found: re.Match[str]) -> str:
        # Those of C0 within strings are escaped already, so a line feed here is layout.
        return found[0] if found[0] == "\n" else f"\\u{ord(found[0]):04x}"

    return re.sub(CONTROLS, escape, encoded.decode()).encode()


def warn(text: object) -> None:
    """Print one line on standard error. A long one loses its middle, where it quotes an input."""
    line = printable(" ".join(str(text).splitlines()))
    if len(line) > LONGEST_WARNING:
        line = f"{line[: LONGEST_WARNING // 2]}...{line[-LONGEST_WARNING // 2 :]}"
    print(f"spamctl: {line}", file=sys.stderr)
