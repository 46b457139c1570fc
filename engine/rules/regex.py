"""Perl regular expressions (perlre) as a syntax tree over bytes, with ASCII letter case."""

import re
from enum import Enum, auto
from functools import cache

from msgspec import Struct

DEPTH = 50
COUNT = 65_534  # Perl's own limit
UNBOUNDED = 1 << 30


class PatternError(ValueError):
    """A pattern that is malformed."""


class UnsupportedPattern(PatternError):
    """One that Perl would accept."""


class Anchor(Enum):
    START = auto()
    LINE_START = auto()
    END = auto()
    LAST_LINE_END = auto()
    LINE_END = auto()
    WORD_EDGE = auto()
    NO_WORD_EDGE = auto()


class Byte(Struct, frozen=True):
    members: int  # bit n is set if byte n matches


class Sequence(Struct, frozen=True):
    items: tuple["Node", ...]


class Choice(Struct, frozen=True):
    items: tuple["Node", ...]


class Repeat(Struct, frozen=True):
    item: "Node"
    least: int
    most: int
    greedy: bool


class Group(Struct, frozen=True):
    item: "Node"
    number: int


class Backreference(Struct, frozen=True):
    group: Group
    caseless: bool


class Look(Struct, frozen=True):
    item: "Node"
    behind: bool
    negated: bool


class Atomic(Struct, frozen=True):
    item: "Node"


Node = Anchor | Byte | Sequence | Choice | Repeat | Group | Backreference | Look | Atomic


def span(*ends: str) -> int:
    """The members of ranges, each given as its first and last character."""
    return sum((2 << ord(pair[-1])) - (1 << ord(pair[0])) for pair in ends)


ANY = span("\x00\xff")
UPPER, LOWER, DIGIT, SPACE = span("AZ"), span("az"), span("09"), span("\t\r", " ")
WORD = UPPER | LOWER | DIGIT | span("_")
ESCAPED_SETS = {"d": DIGIT, "s": SPACE, "w": WORD, "h": span("\t", " "), "v": span("\n\r")}
ESCAPED_BYTES = {"a": 7, "b": 8, "e": 27, "f": 12, "n": 10, "r": 13, "t": 9}
ESCAPED_ANCHORS = {
    "A": Anchor.START,
    "z": Anchor.END,
    "Z": Anchor.LAST_LINE_END,
    "b": Anchor.WORD_EDGE,
    "B": Anchor.NO_WORD_EDGE,
}
POSIX_SETS = {
    "alnum": UPPER | LOWER | DIGIT,
    "alpha": UPPER | LOWER,
    "ascii": span("\x00\x7f"),
    "blank": ESCAPED_SETS["h"],
    "cntrl": span("\x00\x1f", "\x7f"),
    "digit": DIGIT,
    "graph": span("!~"),
    "lower": LOWER,
    "print": span(" ~"),
    "punct": span("!/", ":@", "[`", "{~"),
    "space": SPACE,
    "upper": UPPER,
    "word": WORD,
    "xdigit": span("09", "AF", "af"),
}
QUANTIFIER = re.compile(r"([*+?])|\{(\d{1,9})(,?)(\d{0,9})\}")
LAYOUT = re.compile(r"[ \t\n]+|#.*")


@cache
def byte_class(members: int) -> str:
    """A set of bytes, in the syntax that Hyperscan and PCRE2 share."""
    runs = re.finditer("1+", f"{members:b}"[::-1])
    ranges = "".join(rf"\x{run.start():02x}-\x{run.end() - 1:02x}" for run in runs)
    ranges = re.sub(r"(\\x..)-\1", r"\1", ranges)
    return ranges if members.bit_count() == 1 else f"[{ranges}]"


def widths(node: Node) -> tuple[int, int]:
    """The fewest and the most bytes that a match can take."""
    match node:
        case Byte():
            return 1, 1
        case Sequence(items) | Choice(items) if items:
            fewest, most = zip(*map(widths, items), strict=True)
            if isinstance(node, Choice):
                return min(fewest), max(most)
            return sum(fewest), sum(most)
        case Repeat(item, least, most_times):
            shortest, longest = widths(item)
            return shortest * least, longest * most_times
        case Group(item) | Atomic(item):
            return widths(item)
        case Backreference():
            return 0, UNBOUNDED
    return 0, 0


class Parser:
    """Recursive descent over a pattern whose characters stand for bytes (Latin-1)."""

    def __init__(self, text: str, flags: str) -> None:
        self.text, self.at, self.depth = text, 0, 0
        self.flags = set(flags)
        self.opened = 0
        self.groups: dict[int | str, Group] = {}  # closed ones, by number and by name

    def take(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        found = re.compile(pattern).match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def peek(self) -> str:
        while "x" in self.flags and self.take(LAYOUT):
            continue
        return self.text[self.at : self.at + 1]

    def next(self, wanted: str) -> str:
        if self.at >= len(self.text):
            raise PatternError(f"the pattern ends where {wanted} should be")
        self.at += 1
        return self.text[self.at - 1]

    def choice(self) -> Node:
        options = [self.sequence()]
        while self.peek() == "|":
            self.at += 1
            options.append(self.sequence())
        return options[0] if len(options) == 1 else Choice(tuple(options))

    def sequence(self) -> Node:
        items = []
        while self.peek() not in "|)":
            items.append(self.repeated(self.atom()))
        return items[0] if len(items) == 1 else Sequence(tuple(items))

    def repeated(self, item: Node) -> Node:
        found = self.take(QUANTIFIER) if self.peek() in "*+?{" else None
        if not found:
            return item
        if found[1]:
            least, most = int(found[1] == "+"), 1 if found[1] == "?" else UNBOUNDED
        else:
            least = int(found[2])
            most = int(found[4] or UNBOUNDED) if found[3] else least
        if least > min(most, COUNT) or COUNT < most < UNBOUNDED:
            raise PatternError(f"bad repeat count {found[0]}")
        manner = self.take(r"[?+]")
        repeat = Repeat(item, least, most, not manner or manner[0] == "+")
        return Atomic(repeat) if manner and manner[0] == "+" else repeat

    def atom(self) -> Node:
        match self.next("something"):
            case "(":
                return self.group()
            case "[":
                return self.bracket()
            case "\\":
                return self.escape()
            case ".":
                return Byte(ANY if "s" in self.flags else ANY ^ span("\n"))
            case "^":
                return Anchor.LINE_START if "m" in self.flags else Anchor.START
            case "$":
                return Anchor.LINE_END if "m" in self.flags else Anchor.LAST_LINE_END
            case "*" | "+" | "?" as sign:
                raise PatternError(f"{sign} has nothing to repeat")
            case character:
                return Byte(self.folded(1 << ord(character)))

    def folded(self, members: int) -> int:
        if "i" not in self.flags:
            return members
        return members | (members & UPPER) << 32 | (members & LOWER) >> 32

    def group(self) -> Node:
        if self.take(r"\?#[^)]*\)"):
            return Sequence(())
        outer = self.flags
        if found := self.take(r"\?(\^?)([imsxadlu]*)(?:-([imsx]*))?([:)])"):
            self.flags = ((set() if found[1] else outer) | set(found[2])) - set(found[3] or "")
            return Sequence(()) if found[4] == ")" else self.inside(outer)
        if found := self.take(r"\?(<?)([=!])"):
            look = Look(self.inside(outer), bool(found[1]), found[2] == "!")
            if look.behind and widths(look.item)[1] > 255:
                raise PatternError("a look-behind may span 255 bytes at most")
            return look
        if self.take(r"\?>"):
            return Atomic(self.inside(outer))
        name = self.take(r"\?P?[<'](\w+)[>']")
        if not name and self.take(r"[?*]"):
            raise UnsupportedPattern(f"{self.text[self.at - 2 : self.at + 1]}...) is not supported")
        number = self.opened = self.opened + 1
        group = Group(self.inside(outer), number)
        self.groups[number] = self.groups[name[1] if name else number] = group
        return group

    def inside(self, outer_flags: set[str]) -> Node:
        self.depth += 1
        if self.depth > DEPTH:
            raise PatternError(f"groups are nested over {DEPTH} deep")
        item = self.choice()
        self.next("a )")
        self.depth, self.flags = self.depth - 1, outer_flags
        return item

    def escape(self) -> Node:
        if found := self.take(r"[AzZbB]"):
            return ESCAPED_ANCHORS[found[0]]
        if found := self.take(r"([1-9])(?!\d)|g\{?(-?\d{1,4})\}?|[gk][<{'](\w+)[>}']"):
            number = int(found[1] or found[2] or 0)
            key = found[3] or (number if number > 0 else self.opened + 1 + number)
            if key not in self.groups:
                raise PatternError(f"\\{found[0]} refers to no earlier group")
            return Backreference(self.groups[key], "i" in self.flags)
        if self.take("R"):
            return parse(r"\r\n|\v")
        if self.take(r"N(?!\{[A-Z])"):
            return Byte(ANY ^ span("\n"))
        if found := self.take(r"x\{0*([1-9a-fA-F][0-9a-fA-F]{2,5})\}"):
            encoded = chr(min(int(found[1], 16), 0x10FFFF)).encode("utf-8", "replace")
            return Sequence(tuple(Byte(1 << byte) for byte in encoded))
        return Byte(self.folded(self.escaped_members()))

    def escaped_members(self) -> int:
        if found := self.take(r"x\{0*([0-9a-fA-F]{1,2})\}|x(?!\{)([0-9a-fA-F]{0,2})"):
            return 1 << int(found[1] or found[2] or "0", 16)
        if found := self.take(r"[0-3][0-7]{0,2}|[4-7][0-7]?"):
            return 1 << int(found[0], 8)
        if found := self.take(r"c([ -~])"):
            return 1 << (ord(found[1].upper()) ^ 64)
        letter = self.next("an escaped character")
        if letter in ESCAPED_BYTES:
            return 1 << ESCAPED_BYTES[letter]
        if letter.lower() in ESCAPED_SETS:
            return ESCAPED_SETS[letter.lower()] ^ (ANY if letter.isupper() else 0)
        if letter in "CEGKLNPQUXgklopux":
            raise UnsupportedPattern(f"\\{letter} is not supported here")
        return 1 << ord(letter)

    def bracket(self) -> Node:
        negated = self.take(r"\^")
        members = self.range()
        while not self.take(r"\]"):
            members |= self.range()
        return Byte(self.folded(members) ^ (ANY if negated else 0))

    def range(self) -> int:
        first = self.member()
        if first.bit_count() > 1 or not self.take(r"-(?!\])"):
            return first
        last = self.member()
        if last.bit_count() > 1:
            return first | span("-") | last
        if last < first:
            raise PatternError("a range in [] runs backwards")
        return 2 * last - first

    def member(self) -> int:
        if found := self.take(r"\[:(\^?)([a-z]+):\]"):
            if found[2] not in POSIX_SETS:
                raise PatternError(f"unknown class {found[0]}")
            return POSIX_SETS[found[2]] ^ (ANY if found[1] else 0)
        character = self.next("a ]")
        return self.escaped_members() if character == "\\" else 1 << ord(character)


def parse(text: str, flags: str = "") -> Node:
    """Raises PatternError. Each character of `text` is one byte."""
    parser = Parser(text, flags)
    node = parser.choice()
    if parser.peek():
        raise PatternError("a ) closes no group")
    return node
