"""Write a parsed pattern in PCRE2's syntax, with the callouts at which _pcre.pyx counts steps.

It is written from the syntax tree, not passed on as typed, so that PCRE2 and Hyperscan match the
same thing where their syntax and Perl's differ.
"""

from collections.abc import Iterator
from itertools import islice, product

from ._pcre import Matcher
from .regex import (
    ANY,
    DIGIT,
    SPACE,
    UNBOUNDED,
    WORD,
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
    UnsupportedPattern,
    byte_class,
    widths,
)

STEP, BACKREFERENCE_STEP = "(?C1)", "(?C0)"
UNCOUNTED = 32  # nodes of the pattern, or bytes of a run, that may go by without a callout
LOOK_BEHIND_FORMS = 256
NODES = 200_000
# Subroutines are slow, so these lengths are tried in turn until a pattern fits PCRE2's 64 KB.
LONGEST_INLINE = (UNBOUNDED, 2_000, 500, 0)
ANCHORS = {
    Anchor.START: r"\A",
    Anchor.LINE_START: "(?m:^)",
    Anchor.END: r"\z",
    Anchor.LAST_LINE_END: r"\Z",
    Anchor.LINE_END: "(?m:$)",
    Anchor.WORD_EDGE: r"\b",
    Anchor.NO_WORD_EDGE: r"\B",
}
# These compile to one byte, where a class takes 33.
SHORTHANDS = {ANY: ".", DIGIT: r"\d", SPACE: r"\s", WORD: r"\w", ANY ^ WORD: r"\W"}


def referenced_groups(node: Node) -> set[int]:
    match node:
        case Backreference(group):
            return {group.number}
        case Sequence(items) | Choice(items):
            return set().union(*map(referenced_groups, items))
        case Repeat(item) | Group(item) | Look(item) | Atomic(item):
            return referenced_groups(item)
    return set()


class Writer:
    """An alternation of over `longest_inline` characters is written once, as a subroutine, however
    often it is used. ReplaceTags makes patterns that would otherwise be too large."""

    def __init__(self, pattern: Node, longest_inline: int) -> None:
        self._captured = referenced_groups(pattern)
        # A subroutine forgets what it captures.
        self._longest_inline = UNBOUNDED if self._captured else longest_inline
        self._subroutines: dict[Choice, tuple[int, str]] = {}
        self._nodes = 0
        self.text = "(*LF)" + self._write(pattern)
        if self._subroutines:
            bodies = (f"(?<s{number}>{body})" for number, body in self._subroutines.values())
            self.text += f"(?(DEFINE){''.join(bodies)})"

    def _write(self, node: Node) -> str:
        self._nodes += 1
        if self._nodes > NODES:
            raise UnsupportedPattern("the pattern is too large once it is written out")
        return STEP * (self._nodes % UNCOUNTED == 0) + self._syntax(node)

    def _syntax(self, node: Node) -> str:
        match node:
            case Byte(members):
                return SHORTHANDS.get(members) or (byte_class(members) if members else r"[^\s\S]")
            case Anchor():
                return ANCHORS[node]
            case Sequence(items):
                return "".join(map(self._write, items))
            case Choice():
                return self._choice(node)
            case Repeat():
                return self._repeat(node)
            case Group(item, number) if number in self._captured:
                return f"(?<g{number}>{self._write(item)})"
            case Group(item):
                return self._write(item)
            case Backreference(group, caseless):
                return rf"{BACKREFERENCE_STEP}(?{'i' * caseless}:\k<g{group.number}>)"
            case Atomic(item):
                return f"(?>{self._write(item)})"
            case Look(item, behind, negated):
                forms = self._fixed_width_forms(item) if behind else [item]
                return f"(?{'<' * behind}{'=!'[negated]}{'|'.join(map(self._write, forms))})"

    def _choice(self, node: Choice) -> str:
        if not self._subroutines or node not in self._subroutines:
            cost = min(1 + len(node.items) // 8, 255)  # an option usually fails at its first byte
            text = f"(?C{cost})(?:{'|'.join(map(self._write, node.items))})"
            if len(text) <= self._longest_inline:
                return text
            self._subroutines[node] = len(self._subroutines), text
        return f"(?&s{self._subroutines[node][0]})"

    def _repeat(self, node: Repeat) -> str:
        most = "" if node.most == UNBOUNDED else node.most
        count = f"{{{node.least},{most}}}{'' if node.greedy else '?'}{STEP}"
        if not isinstance(node.item, Byte):
            return f"(?:{self._write(node.item)}{STEP * (node.most > 1)}){count}"
        item = self._syntax(node.item)
        # A run that falls short reaches no callout, so a long one is paid for in advance.
        advance = f"(?={item}{{0,{node.least}}}{STEP})" * (node.least > UNCOUNTED)
        return STEP * (node.most > UNCOUNTED) + advance + item + count

    def _fixed_width_forms(self, node: Node) -> list[Node]:
        """Alternatives that together match what a node does. A look-behind may hold no others."""
        forms = list(islice(self._spelled_out(node), LOOK_BEHIND_FORMS + 1))
        if len(forms) > LOOK_BEHIND_FORMS:
            raise UnsupportedPattern(f"a look-behind has over {LOOK_BEHIND_FORMS} forms")
        return forms

    def _spelled_out(self, node: Node) -> Iterator[Node]:
        shortest, longest = widths(node)
        match node:
            case _ if shortest == longest:
                yield node
            case Choice(items):
                for item in items:
                    yield from self._spelled_out(item)
            case Sequence(items):
                yield from map(Sequence, product(*map(self._fixed_width_forms, items)))
            case Repeat(item, least, most):
                forms = self._fixed_width_forms(item)
                for count in range(least, most + 1):
                    yield from map(Sequence, product(forms, repeat=count))
            case Group(item, number) if number not in self._captured:
                yield from self._spelled_out(item)
            case _:
                raise UnsupportedPattern(
                    "a look-behind has a capture or atomic group of no set width"
                )


def to_pcre(pattern: Node) -> bytes:
    """The text for a Matcher. Raises UnsupportedPattern if PCRE2 refuses it."""
    for longest_inline in LONGEST_INLINE:
        text = Writer(pattern, longest_inline).text.encode()
        try:
            Matcher(text)
            return text
        except ValueError as error:
            cause = f"PCRE2: {error}"
    raise UnsupportedPattern(cause)
