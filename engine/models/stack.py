"""Members over separate views, with their evidence combined."""

from typing import NamedTuple

from ..message import Message
from .arrays import nest, nested
from .base import Model, State
from .member import Member
from .views import view


class Seat(NamedTuple):
    name: str
    view: str
    member: Member
    weight: float


class Stack(Model):
    seats: list[Seat]

    def score(self, message: Message) -> float:
        return sum(s.weight * s.member.evidence(view(message, s.view)[:2500]) for s in self.seats)

    def learn(self, message: Message, spam: bool) -> None:
        for seat in self.seats:
            seat.member.learn(view(message, seat.view)[:2500], spam)

    def state(self) -> State:
        return nest({seat.name: seat.member.state() for seat in self.seats})

    def restore(self, state: State) -> None:
        for seat in self.seats:
            seat.member.restore(nested(state, seat.name))

    def size(self) -> int:
        return sum(seat.member.size() for seat in self.seats)
