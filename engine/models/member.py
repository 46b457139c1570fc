"""What a stack asks of the models in it. Each reads one view and reports its evidence."""

from abc import ABC, abstractmethod

from ._evidence import total_evidence
from .base import State


def doubles(count: int) -> memoryview:
    return memoryview(bytearray(8 * count)).cast("d")


class Member(ABC):
    @abstractmethod
    def evidence(self, text: bytes, each: memoryview | None = None) -> float:
        """Positive for spam, and about ±1 when sure. `each` receives every byte's part of it."""

    @abstractmethod
    def learn(self, text: bytes, spam: bool) -> None: ...

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    @abstractmethod
    def size(self) -> int: ...


class Compressor(Member):
    """Evidence is the nats a byte by which the text is shorter as spam than as ham."""

    # Bytes that say nothing either way, counted in so that a short text gives weak evidence.
    BALLAST = 20

    @abstractmethod
    def predict(self, text: bytes, chances: memoryview) -> None:
        """Fill in each byte's probability as ham, and after those as spam."""

    def evidence(self, text: bytes, each: memoryview | None = None) -> float:
        chances = doubles(2 * len(text))
        self.predict(text, chances)
        total = total_evidence(chances, each)
        for i in range(len(each) if each else 0):
            each[i] /= len(text) + self.BALLAST
        return total / (len(text) + self.BALLAST)
