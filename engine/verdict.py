"""What the engine says of a message, on the scale that SpamAssassin users' filters assume."""

from typing import Literal

from msgspec import Struct

SPAM_SCORE = 5.0

Kind = Literal["ham", "unsure", "spam", "untrained"]
# What an inferred lesson rests on: a logged-in user's reply, a spam trap, or a confident verdict.
Basis = Literal["reply", "trap", "verdict"]


class Verdict(Struct, frozen=True):
    """score = 5 + ln(odds of spam / λ).

    An `untrained` verdict carries the model's score for research; nothing may act on it.
    """

    kind: Kind
    score: float
    probability: float
    shares: tuple[tuple[str, float], ...] = ()  # each model's part of the ln odds
    rules: tuple[str, ...] = ()  # the rules hit, where the method consulted them
    # The ln odds by models that no verdict has taught. None where no lesson may rest on this one.
    anchor: float | None = None


class InferredLesson(Struct, frozen=True):
    """A lesson that no person gave. `features` are what `Engine.features` made of the message."""

    features: bytes
    spam: bool
    basis: Basis
