"""How far a set of models has followed a journal."""

from msgspec import Struct


class Mark(Struct, frozen=True):
    token: str  # of the rebuild that they started from
    position: int
    time: float = 0.0  # of the lesson there, which tells a journal from an older copy of itself
