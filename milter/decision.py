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


class Findings(Struct, frozen=True):
    """What DNS checks and trusted Authentication-Results say."""

    hits: tuple[Hit, ...] = ()
    unknown: tuple[str, ...] = ()  # the checks that got no answer
    aligned: bool = False  # whether SPF or DKIM vouches for the domain of the one From address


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
