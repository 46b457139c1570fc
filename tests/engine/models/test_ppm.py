import math
import random
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamctl.engine.models.arrays import allocate
from spamctl.engine.models.compression._ppm import PpmKernel
from spamctl.engine.models.compression.compressor import doubles

TEXTS = st.text("abc\0\xe9", max_size=30).map(str.encode)


class Reference:
    """PPM with escape method D for one class, plainly."""

    def __init__(self, order, exclusion, update_exclusion):
        self.order, self.exclusion, self.update_exclusion = order, exclusion, update_exclusion
        self.followers = defaultdict(Counter)

    def walk(self, text, learn):
        for at, byte in enumerate(text):
            contexts = [self.followers[text[at - k : at]] for k in range(min(at, self.order) + 1)]
            yield self.chance(reversed(contexts), byte)
            for counts in reversed(contexts) if learn else ():
                counts[byte] += 1
                if self.update_exclusion and counts[byte] > 1:
                    break

    def chance(self, contexts, byte):
        escapes, excluded = 1.0, set()
        for followers in contexts:
            counts = {other: n for other, n in followers.items() if other not in excluded}
            if byte in counts:
                return escapes * (2 * counts[byte] - 1) / (2 * sum(counts.values()))
            if counts:
                escapes *= len(counts) / (2 * sum(counts.values()))
            if self.exclusion:
                excluded |= counts.keys()
        return escapes / (256 - len(excluded))


def predicted(model, text):
    chances = doubles(2 * len(text))
    model.predict(text, chances)
    return chances.tolist()


@pytest.mark.parametrize("adaptive", [False, True])
@given(
    settings=st.tuples(st.integers(0, 6), st.booleans(), st.booleans()),
    lessons=st.lists(st.tuples(TEXTS, st.booleans()), max_size=8),
    text=TEXTS,
)
def test_the_kernel_predicts_as_the_reference_does(adaptive, settings, lessons, text):
    model = PpmKernel(allocate(1 << 20), *settings, adaptive)
    references = Reference(*settings), Reference(*settings)
    for lesson, spam in lessons:
        model.learn(lesson, spam)
        list(references[spam].walk(lesson, learn=True))
    before = bytes(model.memory)
    expected = [chance for reference in references for chance in reference.walk(text, adaptive)]
    assert predicted(model, text) == pytest.approx(expected)
    assert bytes(model.memory) == before


def test_with_exclusion_the_chances_add_up_to_one_even_after_counts_are_halved():
    model = PpmKernel(allocate(1 << 20), 2, True, False, False)
    model.learn(bytes(random.Random(1).choices(b"aaab c", k=400_000)), False)
    chances = [predicted(model, b"ab" + bytes([byte]))[2] for byte in range(256)]
    assert sum(chances) == pytest.approx(1)
    assert chances[ord("a")] == pytest.approx(0.5, abs=0.02)


def test_a_full_table_goes_on_learning():
    model, rng = PpmKernel(allocate(1 << 20), 5, False, True, False), random.Random(2)
    for _ in range(200):
        model.learn(rng.randbytes(500) * 2, False)
    assert model.size > 0.99 * model.memory.nbytes
    text = rng.randbytes(500)
    model.learn(text, False)
    assert -sum(map(math.log, predicted(model, text)[:500])) / 500 < 1
