"""spamctl's methods as filters under test. They live in memory and never see the state folder."""

from collections.abc import Iterator, Sequence
from functools import partial

from ..engine import Engine, new_model
from ..message import Message, read
from .corpus import Corpus
from .methods import Method
from .subject import Answer, Lesson, Subject, Tick


class Direct(Subject):
    """The engine alone, taught in exactly the order given, as the methods were published."""

    def __init__(self, method: Method, corpus: Corpus) -> None:
        self._corpus = corpus
        self._engine = Engine(new_model(method.learning), method.scoring)

    def score(self, index: int) -> Answer:
        return self._score(self._read(index))

    def teach(self, index: int, spam: bool) -> None:
        self._engine.learn(self._read(index), spam)

    def score_then_teach(self, index: int, spam: bool) -> Answer:
        message = self._read(index)
        answer = self._score(message)
        self._engine.learn(message, spam)
        return answer

    def teach_all(self, lessons: Sequence[Lesson], tick: Tick) -> None:
        def messages() -> Iterator[tuple[Message, bool]]:
            for index, spam in lessons:
                yield self._read(index), spam
                tick()

        self._engine.learn_batch(messages())

    def size(self) -> int:
        return self._engine.model.size()

    def nodes(self) -> int | None:
        return getattr(self._engine.model, "nodes", None)

    def close(self) -> None:
        pass

    def _read(self, index: int) -> Message:
        return read(self._corpus.raw(index))

    def _score(self, message: Message) -> Answer:
        verdict = self._engine.classify(message)
        return verdict.score, verdict.kind != "untrained"


Journalled = Direct
