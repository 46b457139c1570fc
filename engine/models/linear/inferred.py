"""The gram models that learn from inferred lessons, which keep only a thinned set of grams.

There are two, and both learn people's lessons as well. One learns every inferred lesson, and has a
part in the score. The other, the anchor, learns none that rests on the filter's own verdict, so
it can choose which verdicts to teach without feeding on its own mistakes.
"""

from .. import fitted
from ...verdict import InferredLesson
from ..arrays import allocate, nest, nested, take
from ..base import State
from ..stack.sample import Sample
from ._grams import GramKernel, Grams
from .online import grams_of

FORMAT = b"\x01"  # the first byte of features: change it with the views, the hash or the encoding
LARGEST_TABLE = 8 << 20


def thinned_grams(sample: Sample) -> Grams:
    return sample.derived(grams_of).thinned()


def features_of(sample: Sample) -> bytes:
    """Empty for a message that has next to nothing in it."""
    encoded = sample.derived(thinned_grams).encoded()
    return encoded and FORMAT + encoded


class ThinModel:
    def __init__(self, rehearsals: int, memory: int) -> None:
        self._settings = False, rehearsals, True
        self._kernel = GramKernel(allocate(min(memory, LARGEST_TABLE)), *self._settings)
        self._lessons = allocate(16).cast("Q")  # people's, and inferred

    def learn(self, grams: Grams, spam: bool, inferred: bool) -> None:
        self._kernel.learn(grams, spam)
        self._lessons[inferred] += 1

    def read(self, sample):
        return self._kernel.read(sample.derived(thinned_grams))

    def state(self) -> State:
        return {"table": self._kernel.memory, "lessons": self._lessons.cast("B")}

    def restore(self, state: State) -> None:
        table = take(state, "table", self._kernel.memory.nbytes)
        self._kernel = GramKernel(table, *self._settings)
        self._lessons = take(state, "lessons", self._lessons.nbytes).cast("Q")


class InferredModels:
    def __init__(self, rehearsals: int, memory: int) -> None:
        self.serving = ThinModel(rehearsals, memory // 2)
        self.anchor = ThinModel(rehearsals, memory // 2)

    def learn(self, sample: Sample, spam: bool) -> None:
        """Take a person's lesson."""
        for model in (self.serving, self.anchor):
            model.learn(sample.derived(thinned_grams), spam, inferred=False)

    def learn_inferred(self, lesson: InferredLesson) -> bool:
        """Whether its features could be read."""
        grams = Grams.decoded(lesson.features[1:]) if lesson.features[:1] == FORMAT else None
        if grams is None:
            return False
        self.serving.learn(grams, lesson.spam, inferred=True)
        if lesson.basis != "verdict":
            self.anchor.learn(grams, lesson.spam, inferred=True)
        return True

    def state(self) -> State:
        return nest({"serving": self.serving.state(), "anchor": self.anchor.state()})

    def restore(self, state: State) -> None:
        self.serving.restore(nested(state, "serving"))
        self.anchor.restore(nested(state, "anchor"))
