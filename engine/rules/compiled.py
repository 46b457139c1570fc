"""A rule set ready to run, in the form in which it is cached."""

from enum import Enum, IntEnum

from msgspec import Struct

# Raise it with any change to these records, or to what the same rule files compile to.
FORMAT = 3


class Why(Enum):
    """Why a rule or a line is not in force."""

    ERROR = "has an error"
    PLUGIN = "needs a plugin"
    CONDITION = "is under a condition that does not hold"
    UNSUPPORTED = "uses something that is not supported"
    DROPPED_FIELD = "reads a field that is dropped before scoring"
    DISABLED = "is switched off by a score of 0"
    NO_INPUT = "depends only on rules that are not in force"


class Skipped(Struct, frozen=True, array_like=True):
    path: str
    line: int
    name: str
    why: Why
    cause: str


class Form(IntEnum):
    """What is made of a header field's value."""

    DECODED = 0
    RAW = 1
    ADDR = 2
    NAME = 3
    RAW_NAME = 4


class View(Struct, frozen=True, array_like=True):
    """What patterns are matched against: header fields, or what VIEWS has under `kind`."""

    kind: str  # "header", "mimeheader" or a key of VIEWS
    fields: tuple[bytes, ...] = ()
    form: Form = Form.DECODED


class Test(Struct, frozen=True, array_like=True):
    """A pattern, or the presence of a field. `place` is where its value goes."""

    place: int
    view: int
    if_absent: int = 0
    if_present: int = 0
    negated: bool = False
    most: int = 1  # matches to count
    pcre: bytes | None = None  # the pattern, if the automaton's hits must be checked or counted
    filtered: bool = True  # False if no automaton watches for it


class Compiled(Struct, frozen=True, array_like=True):
    """Values are placed thus: the named rules, the subrules, then the measures."""

    names: list[str]
    descriptions: list[str]  # of the named rules
    views: list[View]
    tests: list[Test]
    databases: dict[str, bytes]  # Hyperscan's, for each text that is scanned; ids number `tests`
    metas: list[float]
    first_error: str
