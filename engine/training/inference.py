"""Which verdicts become inferred lessons."""

from ..models import fitted
from ..verdict import Verdict

# Verdicts are taught less often as a class gets known: each of them up to this many lessons, every
# second one up to twice as many, and so on.
LESSONS_A_STEP = 500


def confident_label(verdict: Verdict) -> bool | None:
    """Whether it is spam, if the anchor is sure and the verdict agrees."""
    if verdict.anchor is None:
        return None
    if verdict.kind == "ham" and verdict.anchor <= fitted.SURE_HAM:
        return False
    if verdict.kind == "spam" and verdict.anchor >= fitted.SURE_SPAM:
        return True
    return None


class VerdictSampler:
    """Picks the verdicts to teach. Show it each incoming message's verdict once."""

    def __init__(self) -> None:
        self._passed = [0, 0]  # confident verdicts of each class since the last that was taught

    def label(self, verdict: Verdict, known: tuple[int, int]) -> bool | None:
        """Whether to teach it as spam, or None not to teach it. `known` is `Engine.known`."""
        spam = confident_label(verdict)
        if spam is None:
            return None
        if self._passed[spam] < known[spam] // LESSONS_A_STEP:
            self._passed[spam] += 1
            return None
        self._passed[spam] = 0
        return spam
