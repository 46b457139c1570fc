"""What the engine says of a message, on the scale that SpamAssassin users' filters assume."""

from typing import Literal

from msgspec import Struct

SPAM_SCORE = 5.0

Kind = Literal["ham", "unsure", "spam", "untrained"]


class Verdict(Struct, frozen=True):
    """score = 5 + ln(odds of spam / λ).

    An `untrained` verdict carries the model's score for research; nothing may act on it.
    """

    kind: Kind
    score: float
    probability: float
    shares: tuple[tuple[str, float], ...] = ()  # each model's part of the ln odds
    rules: tuple[str, ...] = ()  # the rules hit, where the method consulted them
