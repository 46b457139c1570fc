"""Logistic regression and a linear SVM as Cormack and Bratko (2006) ran them.

Both are batch learners on binary word features (their section 3), windowed for on-line use.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Annotated, ClassVar

from msgspec import Meta

from ...message import Message
from ...settings import Section
from ..arrays import take
from ..base import Resources, State
from ..windowed import WINDOW, Example, Window, Windowed
from ._dual import fit, margin
from ._words import word_ids


def decoded(message: Message) -> tuple[bytes, bytes]:
    """The full headers, and the text parts with markup kept and transfer encoding undone."""
    headers = b"\n".join(map(b": ".join, message.headers))
    return headers, b"\n".join(part.source for part in message.parts if part.is_text)


def words_of(message: Message) -> bytes:
    return word_ids(b"\n".join(decoded(message)))


class BatchLinear(Windowed):
    class Parameters(Section, frozen=True):
        c: Annotated[float, Meta(ge=0, le=1e6)] = 0.0  # the cost of loss; 0 for the usual one
        window: Annotated[int, Meta(ge=1)] = WINDOW
        tolerance: Annotated[float, Meta(gt=0)] = 0.05  # in margin, at which fitting stops

    LOGISTIC: ClassVar[bool]
    ODDS_PER_MARGIN: ClassVar[float]

    def __init__(self, parameters: Parameters, resources: Resources) -> None:
        # A word of the window takes 4 bytes, and at worst 48 in the table that is fitted to it.
        super().__init__(Window(parameters.window, resources.memory // 13))
        self._parameters = parameters
        self._keys, self._weights = fit([], self.LOGISTIC, 1, 1)

    @abstractmethod
    def usual_c(self, examples: Sequence[Example]) -> float:
        """The default of the program that the paper used."""

    def record(self, message: Message) -> bytes:
        return message.derived(words_of)

    def score(self, message: Message) -> float:
        return self.ODDS_PER_MARGIN * margin(self.record(message), self._keys, self._weights)

    def fit(self, examples: Sequence[Example]) -> Callable[[], None]:
        c = self._parameters.c or self.usual_c(examples)
        fitted = fit(examples, self.LOGISTIC, c, self._parameters.tolerance)

        def install() -> None:
            self._keys, self._weights = fitted

        return install

    def fitted_state(self) -> State:
        return {"keys": self._keys, "weights": self._weights}

    def restore_fitted(self, state: State) -> None:
        self._keys, self._weights = take(state, "keys"), take(state, "weights")
        margin(b"", self._keys, self._weights)  # raises if they do not match


class BatchLogisticRegression(BatchLinear):
    LOGISTIC = True
    ODDS_PER_MARGIN = 1.0

    def usual_c(self, examples: Sequence[Example]) -> float:
        """TR-IRLS has a ridge penalty of 10."""
        return 0.1


class BatchSvm(BatchLinear):
    LOGISTIC = False
    ODDS_PER_MARGIN = 5.0  # a margin is no probability: this reads the margin's edge as 150 to 1

    def usual_c(self, examples: Sequence[Example]) -> float:
        """SVM-light takes 1 / |x|² for the average length of x."""
        lengths = [(len(record) // 4 + 1) ** 0.5 for record, _ in examples]
        return float((len(lengths) / sum(lengths)) ** 2)
