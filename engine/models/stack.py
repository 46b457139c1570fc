"""Members over separate views, their evidence combined into odds by an on-line learner.

Members stand in tiers, the cheap ones first. A later tier is consulted, and taught, only where the
earlier ones are unsure or wrong: most mail is easy, so this saves most of the time and memory.
"""

import math
import os
from collections.abc import Sequence
from typing import NamedTuple

from ..message import Message
from . import _combiner
from ._combiner import Combiner
from .arrays import allocate, nest, nested, take
from .base import Model, Opinion, Passage, Reasons, State
from .member import Member
from .sample import Ranker, Sample

T = eval(os.environ.get("TUNE", "{}"))
# Evidence counts for n / (n + FEW), where n - 1 lessons have been of the rarer class.
FEW = T.get("few", 2)


class Tier:
    """Some members, and the combiner of their evidence with that of the tiers before."""

    def __init__(self, members: Sequence[Member], earlier: dict[str, float], total: float) -> None:
        self.members = members
        self.priors = earlier | {name: p for m in members for name, p in m.priors.items()}
        self.names = (*self.priors, "bias")
        scale = total / sum(self.priors.values())
        self._weights = [prior * scale for prior in self.priors.values()]
        self.adopt(allocate(_combiner.BYTES))

    def adopt(self, memory: memoryview) -> None:
        self.combiner = Combiner(memory, self._weights, T.get("sd", 1), T.get("sdb", 0.5))
        for k, v in T.get("C", {}).items():
            setattr(self.combiner, k, v)


class Reading:
    """How far a message has been taken through the tiers, as they stood after `lessons`."""

    def __init__(self, sample: Sample, lessons: int) -> None:
        self.sample = sample
        self.lessons = lessons
        self.evidence: list[list[float]] = []  # the input of each tier consulted
        self.shares: list[float] = []  # from the last of them


class Stack(Model):
    def arrange(
        self,
        views: Sequence[str],
        tiers: Sequence[Sequence[Member]],
        worth: Sequence[float],
        rank: Ranker | None = None,
        sure: float = math.inf,
    ) -> None:
        self._views, self._rank, self._sure = views, rank, sure
        self._tiers: list[Tier] = []
        for members, total in zip(tiers, worth, strict=True):
            self._tiers.append(Tier(members, self._tiers[-1].priors if self._tiers else {}, total))
        self._members = {next(iter(m.priors)): m for members in tiers for m in members}
        self._taught = allocate(16).cast("Q")  # lessons of each class
        self._key = object()

    def _trust(self) -> float:
        rarer = min(self._taught) + 1
        return rarer / (rarer + FEW)

    def _read(self, message: Message) -> Reading:
        lessons = sum(self._taught)
        reading: Reading | None = message.memo.get(self._key)
        if reading is None or reading.lessons != lessons:
            reading = Reading(Sample(message, self._views, self._rank), lessons)
            self._consult_next(reading)
            while len(reading.evidence) < len(self._tiers) and abs(sum(reading.shares)) < self._sure:
                self._consult_next(reading)
            message.memo[self._key] = reading
        return reading

    def _consult_next(self, reading: Reading) -> None:
        tier = self._tiers[len(reading.evidence)]
        evidence = reading.evidence[-1].copy() if reading.evidence else []
        for member in tier.members:
            evidence += member.read(reading.sample)
        reading.evidence.append(evidence)
        reading.shares = tier.combiner.shares(evidence, self._trust())

    def _caution(self) -> float:
        ham, spam = self._taught
        return -T.get("caut", 0) * max(0.0, math.log((spam + T.get("cb", 20)) / (ham + T.get("cb", 20)) / T.get("cr", 1)))

    def score(self, message: Message) -> float:
        return sum(self._read(message).shares) + self._caution()

    def judge(self, message: Message) -> Opinion:
        reading = self._read(message)
        names = self._tiers[len(reading.evidence) - 1].names
        return Opinion(self.score(message), tuple(zip(names, reading.shares, strict=True)))

    def learn(self, message: Message, spam: bool) -> None:
        reading = self._read(message)
        while len(reading.evidence) < len(self._tiers) and (sum(reading.shares) > 0) != spam:
            self._consult_next(reading)
        trust = self._trust()
        for tier, evidence in zip(self._tiers, reading.evidence, strict=False):
            tier.combiner.learn(evidence, trust, spam)
            for member in tier.members:
                member.learn(reading.sample, spam)
        self._taught[spam] += 1

    def explain(self, message: Message) -> Reasons:
        reading = self._read(message)
        sample, shares = reading.sample, iter(reading.shares)
        weights = {name: [0.0] * len(window) for name, window in sample.windows.items()}
        for tier in self._tiers[: len(reading.evidence)]:
            for member in tier.members:
                for name, each in member.spread(sample, [next(shares) for _ in member.priors]):
                    for i, weight in enumerate(each):
                        weights[name][i] += weight
        return Reasons(
            passages=tuple(p for name in weights for p in sample.passages(name, weights[name]))
        )

    def state(self) -> State:
        own = {f"tier{i}": tier.combiner.memory for i, tier in enumerate(self._tiers)}
        members = nest({name: member.state() for name, member in self._members.items()})
        return {"taught": self._taught.cast("B"), **own, **members}

    def restore(self, state: State) -> None:
        self._taught = take(state, "taught", self._taught.nbytes).cast("Q")
        self._key = object()
        for i, tier in enumerate(self._tiers):
            tier.adopt(take(state, f"tier{i}", _combiner.BYTES))
        for name, member in self._members.items():
            member.restore(nested(state, name))

    def size(self) -> int:
        return sum(member.size() for member in self._members.values())
