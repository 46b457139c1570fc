"""What the daemon has concluded about one message."""

from typing import Literal, NamedTuple

from msgspec import Struct

from ..engine.verdict import Kind, Verdict

Action = Literal["deliver", "tag", "quarantine", "reject", "tempfail"]
Fault = Literal["error", "deadline"]


class Hit(NamedTuple):
    """A result that adjusts the content score."""

    name: str
    weight: float


class Override(NamedTuple):
    """A result that settles whether a message is spam, whatever its score."""

    name: str
    spam: bool


class CheckResults(Struct, frozen=True):
    """What all the checks say of one message."""

    hits: tuple[Hit, ...] = ()
    unknown: tuple[str, ...] = ()  # the checks that got no answer
    override: Override | None = None


class Decision(Struct, frozen=True):
    kind: Kind | Literal["unscored"]
    action: Action = "deliver"
    score: float | None = None  # content and hits together; None where nothing may act on it
    content: Verdict | None = None
    hits: tuple[Hit, ...] = ()
    unknown: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    fault: Fault | None = None
    exempt: Literal["authenticated", "submission"] | None = None
