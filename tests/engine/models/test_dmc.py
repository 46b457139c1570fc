import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import float32

from spamctl.engine.models.arrays import allocate
from spamctl.engine.models.compression._dmc import DmcKernel
from spamctl.engine.models.compression.compressor import doubles

FLOOR = 0.02
TEXTS = st.text("ab \xe9", max_size=40).map(str.encode)


class Reference:
    """Cormack and Horspool's model, plainly. A state is [[next0, next1], [count0, count1]]."""

    def __init__(self):
        self.states = {}

    def state(self, name):
        if name not in self.states:
            byte, bits = name
            after = [(byte, b) if b < 256 else (b - 256, 1) for b in (2 * bits, 2 * bits + 1)]
            self.states[name] = [after, [float32(0.2), float32(0.2)]]
        return self.states[name]

    def walk(self, text, learn):
        after, counts = self.state((0, 1))
        for byte in text:
            chance = 1.0
            for bit in map(int, f"{byte:08b}"):
                chance *= (counts[bit] + FLOOR) / (sum(counts) + 2 * FLOOR)
                if learn:
                    targets, seen = self.state(after[bit])
                    if counts[bit] >= 2 and sum(seen) - counts[bit] >= 2:
                        share = [count * (counts[bit] / sum(seen)) for count in seen]
                        seen[:] = seen[0] - share[0], seen[1] - share[1]
                        after[bit] = len(self.states)
                        self.states[after[bit]] = [list(targets), share]
                    counts[bit] += 1
                after, counts = self.state(after[bit])
            yield chance


def kernel(size=2 << 20):
    return DmcKernel(allocate(size), 2, 2, FLOOR)


def predicted(model, text, adaptive=False):
    chances = doubles(len(text))
    model.predict(text, chances, adaptive)
    return chances.tolist()


def nats(model, text):
    return -sum(map(math.log, predicted(model, text))) / len(text)


def prose(seed, words=400):
    rng = random.Random(seed)
    vocabulary = [rng.randbytes(3).hex() for _ in range(60)]
    return " ".join(rng.choices(vocabulary, k=words)).encode()


@pytest.mark.parametrize("adaptive", [False, True])
@given(lessons=st.lists(TEXTS, max_size=8), text=TEXTS)
def test_the_kernel_predicts_as_the_reference_does(adaptive, lessons, text):
    model, reference = kernel(), Reference()
    for lesson in lessons:
        model.learn(lesson)
        list(reference.walk(lesson, learn=True))
    before = bytes(model.memory)
    assert predicted(model, text, adaptive) == pytest.approx(
        list(reference.walk(text, adaptive)), rel=1e-3
    )
    assert bytes(model.memory) == before


def test_walking_a_long_text_in_lanes_costs_next_to_nothing():
    model, reference = kernel(), Reference()
    model.learn(prose(1)[:1500])
    list(reference.walk(prose(1)[:1500], learn=True))
    text = prose(1)[1500:]
    exact = -sum(map(math.log, reference.walk(text, learn=False))) / len(text)
    assert nats(model, text) == pytest.approx(exact, rel=0.01)


def test_a_full_model_goes_on_learning():
    small, large = kernel(), kernel(size=32 << 20)
    for seed in range(200):
        for model in (small, large):
            model.learn(prose(seed))
    assert small.size <= small.memory.nbytes < large.size / 3
    before = nats(small, prose(999))
    small.learn(prose(999))
    large.learn(prose(999))
    assert nats(small, prose(999)) < min(0.8 * before, 1.25 * nats(large, prose(999)))
