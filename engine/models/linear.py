"""The `lr` and `svm` methods: on-line linear learners over hashed 4-grams."""

from ..settings import Section
from ._linear import LinearKernel, grams
from .arrays import allocate, take
from .base import Resources, State
from .member import Member
from .stack import Seat, Stack


class LinearMember(Member):
    def __init__(self, rule: tuple[int, float, float]) -> None:
        self._rule = rule
        self._kernel = LinearKernel(allocate(4 << 20), *rule)

    def evidence(self, text: bytes, each: memoryview | None = None) -> float:
        return self._kernel.score(grams(text))

    def learn(self, text: bytes, spam: bool) -> None:
        found = grams(text)
        self._kernel.learn(found, spam, self._kernel.score(found))

    def state(self) -> State:
        return {"weights": self._kernel.memory}

    def restore(self, state: State) -> None:
        self._kernel = LinearKernel(take(state, "weights", self.size()), *self._rule)

    def size(self) -> int:
        return self._kernel.memory.nbytes


class Svm(Stack):
    Parameters = Section
    RULE = (2, 0.1, 1.0)
    WEIGHT = 4.0

    def __init__(self, parameters: Section, resources: Resources) -> None:
        views = "header", "text", "markup"
        self.seats = [Seat(f"linear/{v}", v, LinearMember(self.RULE), self.WEIGHT) for v in views]


class LogisticRegression(Svm):
    RULE = (1, 4.0, 1.0)
    WEIGHT = 0.7
