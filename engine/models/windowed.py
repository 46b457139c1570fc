"""Run a batch learner on-line, on the schedule of Cormack and Bratko (2006), section 2.

The learner is fitted afresh to the last `window` lessons: after each of the first 1,000 lessons,
then every i/20 lessons, and every 500 from the 10,000th on. A batch is fitted once, to all of it.
"""

import struct
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from ..message import Message
from .arrays import nest, nested, take
from .base import Model, State

WINDOW = 10_000
COUNTS = struct.Struct("<QQ")

Example = tuple[bytes, bool]  # what the learner keeps of a message, and whether it is spam


def batch_size(lessons: int) -> int:
    """The paper's k: how many lessons pass before a model fitted to this many is fitted again."""
    return 1 if lessons < 1_000 else min(lessons // 20, 500)


class Window:
    """The lessons that the next fit may use, and when it is due. A model can own one of these."""

    def __init__(self, size: int = WINDOW, memory: int = 256 << 20) -> None:
        self.size = size
        self.seen = 0
        self._memory = memory  # past it the oldest lessons go, even from a batch
        self._bytes = 0
        self._fitted_at = 0
        self._examples: deque[Example] = deque()

    def add(self, record: bytes, spam: bool) -> None:
        self._examples.append((record, spam))
        self._bytes += len(record)
        self.seen += 1
        while self._bytes > self._memory:
            self._drop_oldest()

    def due(self, final: bool) -> list[Example] | None:
        """The training set, oldest first, if it is time to fit. Call `fitted` on installing it."""
        if final:
            return list(self._examples)
        if self.seen - self._fitted_at < batch_size(self._fitted_at):
            return None
        return list(self._examples)[-self.size :]

    def fitted(self) -> None:
        self._fitted_at = self.seen
        while len(self._examples) > self.size:
            self._drop_oldest()

    def state(self) -> State:
        lengths = [len(record) for record, _ in self._examples]
        return {
            "counts": memoryview(COUNTS.pack(self.seen, self._fitted_at)),
            "labels": memoryview(bytes(spam for _, spam in self._examples)),
            "lengths": memoryview(struct.pack(f"<{len(lengths)}I", *lengths)),
            "records": memoryview(b"".join(record for record, _ in self._examples)),
        }

    def restore(self, state: State) -> None:
        self.seen, self._fitted_at = COUNTS.unpack(take(state, "counts", COUNTS.size))
        labels = take(state, "labels")
        lengths = struct.unpack(f"<{len(labels)}I", take(state, "lengths", 4 * len(labels)))
        self._bytes = sum(lengths)
        records = take(state, "records", self._bytes)
        spans = pairwise(accumulate(lengths, initial=0))
        self._examples = deque(
            (bytes(records[start:stop]), bool(label))
            for (start, stop), label in zip(spans, labels, strict=True)
        )

    def _drop_oldest(self) -> None:
        self._bytes -= len(self._examples.popleft()[0])


class Windowed(Model):
    """A model that can only be fitted to a whole training set. Subclasses add `score`."""

    def __init__(self, window: Window) -> None:
        self._window = window

    @abstractmethod
    def record(self, message: Message) -> bytes:
        """All that `fit` needs of a message."""

    @abstractmethod
    def fit(self, examples: Sequence[Example]) -> Callable[[], None]:
        """Fit without changing the model; return what installs the result."""

    @abstractmethod
    def fitted_state(self) -> State: ...

    @abstractmethod
    def restore_fitted(self, state: State) -> None: ...

    def prepare(self, message: Message, spam: bool) -> None:
        self.record(message)

    def learn(self, message: Message, spam: bool) -> None:
        self._window.add(self.record(message), spam)

    def refit(self, final: bool) -> Callable[[], None] | None:
        examples = self._window.due(final)
        if not examples:
            return None
        install_fit = self.fit(examples)

        def install() -> None:
            install_fit()
            self._window.fitted()

        return install

    def state(self) -> State:
        return nest({"window": self._window.state(), "fitted": self.fitted_state()})

    def restore(self, state: State) -> None:
        self._window.restore(nested(state, "window"))
        self.restore_fitted(nested(state, "fitted"))
