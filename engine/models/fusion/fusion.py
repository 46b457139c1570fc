"""The default method: every kind of model over separate views, the costly ones only when needed."""

import math
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from ...message import Message
from ...verdict import InferredLesson
from ..arrays import nest, nested
from .. import fitted
from ..base import Opinion, Reasons, Resources, State
from ..compression.dmc import DmcMember, DmcParameters
from ..compression.ppm import PpmMember, PpmParameters
from ..fitted import PRIORS
from ..linear.inferred import InferredModels, ThinModel, features_of
from ..linear.online import VIEWS, GramMember, LinearParameters
from ..stack.member import Member
from ..stack.sample import Sample
from ..stack.stack import Reading, Stack, Tier
from ..trees.hybrid import Hybrid, HybridParameters

COMPRESSED = VIEWS[:2]
# Of the memory: three for the DMCs, one for each other member and one for the inferred models.
SHARES = 8


class FusionParameters(LinearParameters, frozen=True):
    # The first tier's ln odds, either way, from which the second is skipped.
    sure: Annotated[float, Meta(ge=0)] = 5.5
    bayes: bool = True
    ppm: bool = True
    hybrid: bool = True
    dmc: bool = False  # beside PPM it costs time and gains nothing


class HybridMember(Member):
    """The hybrid on rule hits alone: the other members already read the words."""

    SURE = 10  # ln odds; naive Bayes overstates them, so they are squashed

    def __init__(self, resources: Resources) -> None:
        self.model = Hybrid(HybridParameters(attributes=0, ensemble=1), resources)
        self.priors = {"hybrid": PRIORS["hybrid"]}

    def read(self, sample: Sample) -> list[float]:
        return [math.tanh(self.model.score(sample.message) / self.SURE)]

    def learn(self, sample: Sample, spam: bool) -> None:
        self.model.learn(sample.message, spam)

    def state(self) -> State:
        return self.model.state()

    def restore(self, state: State) -> None:
        self.model.restore(state)

    def size(self) -> int:
        return self.model.size()


class Fusion(Stack):
    Parameters = FusionParameters

    def __init__(self, parameters: FusionParameters, resources: Resources) -> None:
        share = resources.memory // SHARES
        grams = GramMember("svm", parameters.rehearsals, share, parameters.bayes)
        second: list[Member] = []
        if parameters.ppm:
            ppm = PpmParameters(update_exclusion=False)
            second += [PpmMember(ppm, view, share, PRIORS[f"ppm/{view}"]) for view in COMPRESSED]
        if parameters.dmc:
            second += [DmcMember(DmcParameters(), view, share * 3 // 2, 0.5) for view in COMPRESSED]
        self._hybrid: Hybrid | None = None
        if parameters.hybrid:
            second.append(member := HybridMember(replace(resources, memory=share * 7 // 8)))
            self._hybrid = member.model
        tiers = [Tier([grams], 11), Tier(second, 14)]
        super().__init__(VIEWS, tiers, grams.rank, parameters.sure)
        self._inferred = InferredModels(parameters.rehearsals, share)

    def judge(self, message: Message) -> Opinion:
        """The stack is taught by people alone. What inferred lessons add is a share of its own."""
        opinion, reading = super().judge(message), message.derived(self._reader)
        people, inferred = self._inferred.serving._lessons
        added = 0.0
        if inferred:
            share = inferred / (people / fitted.MAXM + inferred)
            added = share * (self._fixed(reading, self._inferred.serving) - opinion.log_odds)
        return replace(
            opinion,
            log_odds=opinion.log_odds + added,
            shares=(*opinion.shares, ("inferred", added)) if added else opinion.shares,
            anchor=self._fixed(reading, self._inferred.anchor),
        )

    def _fixed(self, reading, model):
        e = model.read(reading.sample) + reading.evidence[-1][7:]
        w = fitted.W[: len(e)]
        return sum(a * b for a, b in zip(e, w)) * sum(fitted.W) / sum(w) + fitted.B

    def features(self, message: Message) -> bytes:
        return features_of(message.derived(self._reader).sample)

    def learn(self, message: Message, spam: bool) -> None:
        sample = message.derived(self._reader).sample
        super().learn(message, spam)
        self._inferred.learn(sample, spam)

    def learn_inferred(self, lesson: InferredLesson) -> None:
        if self._inferred.learn_inferred(lesson) and not lesson.spam:
            self._caution.count_ham(False, fitted.VW if lesson.basis == "verdict" else 1)

    def state(self) -> State:
        return {**super().state(), **nest({"inferred": self._inferred.state()})}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._inferred.restore(nested(state, "inferred"))

    def size(self) -> int:
        return super().size() + sum(array.nbytes for array in self._inferred.state().values())

    def refit(self, final: bool) -> Callable[[], None] | None:
        return self._hybrid.refit(final) if self._hybrid else None

    def rules_hit(self, message: Message) -> tuple[str, ...]:
        return self._hybrid.rules.hit_names(message) if self._hybrid else ()

    def explain(self, message: Message) -> Reasons:
        reasons = self._hybrid.explain(message) if self._hybrid else Reasons()
        return replace(reasons, passages=super().explain(message).passages)
