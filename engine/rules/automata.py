"""A pattern as a Hyperscan expression over records (see _records.pyx).

An automaton has no look-around or backreference, and is slow to build for long counted repeats.
Such a pattern is widened to one that matches wherever it does, and marked as not exact: PCRE2
then checks the few messages that pass.
"""

import re

from .regex import (
    ANY,
    UNBOUNDED,
    Anchor,
    Atomic,
    Backreference,
    Byte,
    Choice,
    Group,
    Look,
    Node,
    Repeat,
    Sequence,
    byte_class,
    span,
    widths,
)

CONTENT = ANY ^ span("\xfe\xff")
FILLER = r"[^\xff]*"
LONGEST_RUN = 40  # of one set of bytes
LONGEST_UNROLLED = 400  # characters of expression that a counted group may stand for
LONGEST_COPY = 1_000  # and a backreference
LONGEST_SEQUENCE = 2_000  # after which the rest of it is left to PCRE2
OPENERS = {Anchor.START: r"\xff", Anchor.LINE_START: r"[\n\xff]"}
CLOSERS = {Anchor.END: r"\xff", Anchor.LAST_LINE_END: r"\n?\xff", Anchor.LINE_END: r"[\n\xff]"}
WORD_EDGES = {Anchor.WORD_EDGE: r"\b", Anchor.NO_WORD_EDGE: r"\B"}


def is_anchored(node: Node) -> bool:
    match node:
        case Sequence((first, *_)) | Group(first):
            return is_anchored(first)
        case Choice(items):
            return all(map(is_anchored, items))
    return node is Anchor.START


class Automaton:
    """`expression` finds the pattern in the records tagged `tag`, or in untagged ones."""

    def __init__(self, pattern: Node, tag: str = "") -> None:
        self.exact = widths(pattern)[0] > 0
        self._opens = False
        self._copies: dict[int, str] = {}
        self.expression = self._text(pattern, True, True)
        if tag:
            gap = rf"(?:\xff{FILLER})?" if self._opens else rf"\xff{FILLER}"
            gap = "" if is_anchored(pattern) else gap
            self.expression = rf"\xfe{re.escape(tag)}{gap}{self.expression}"

    def _text(self, node: Node, first: bool = False, last: bool = False) -> str:
        """An anchor takes up the separator, so it must come `first` or `last` in the match."""
        match node:
            case Byte(members):
                return byte_class(members & CONTENT or span("\xfd"))
            case Sequence(items):
                return self._sequence(items, first, last)
            case Choice(items):
                return "(?:{})".format("|".join(self._text(item, first, last) for item in items))
            case Group(item):
                return self._text(item, first, last)
            case Repeat():
                return self._repeat(node, first and node.most == 1, last and node.most == 1)
            case Anchor() if node in WORD_EDGES:
                return WORD_EDGES[node]
            case Anchor() if first and node in OPENERS:
                self._opens = True
                return OPENERS[node]
            case Anchor() if last and node in CLOSERS:
                return CLOSERS[node]
        self.exact = False
        return self._widened(node)

    def _sequence(self, items: tuple[Node, ...], first: bool, last: bool) -> str:
        text = ""
        for i, item in enumerate(items):
            if len(text) > LONGEST_SEQUENCE:
                self.exact = False
                return text if last else text + FILLER
            text += self._text(item, first and i == 0, last and i == len(items) - 1)
        return text

    def _widened(self, node: Anchor | Atomic | Backreference | Look) -> str:
        if isinstance(node, Atomic):
            return self._text(node.item)
        if not isinstance(node, Backreference):
            return ""
        number = node.group.number
        if number not in self._copies:
            self._copies[number] = re.sub(r"\\[bB]", "", self._text(node.group))
        copy = self._copies[number] if len(self._copies[number]) <= LONGEST_COPY else FILLER
        return f"(?i:{copy})" if node.caseless else copy

    def _repeat(self, node: Repeat, first: bool, last: bool) -> str:
        item = self._text(node.item, first, last)
        if not item or not node.most:
            return ""
        longest = LONGEST_RUN if isinstance(node.item, Byte) else LONGEST_UNROLLED // len(item)
        longest = max(1, min(longest, LONGEST_RUN))
        least, most = min(node.least, longest), node.most if node.most <= longest else UNBOUNDED
        self.exact &= (least, most) == (node.least, node.most)
        return f"(?:{item}){{{least},{'' if most == UNBOUNDED else most}}}"
