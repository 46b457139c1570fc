"""Which verdicts become inferred lessons, and how many inferred lessons are kept."""

from ..models import fitted
from ..verdict import Basis, Verdict

ONE_IN = 4  # of the confident verdicts of each class, so many pass for each that is taught

# The newest inferred lessons that a rebuild keeps, by their basis and whether they are spam.
KEPT: dict[tuple[Basis, bool], int] = {
    ("reply", False): 1000,
    ("trap", True): 1000,
    ("verdict", False): 1000,
    ("verdict", True): 1000,
}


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
        self._confident = [0, 0]

    def label(self, verdict: Verdict) -> bool | None:
        """Whether to teach the message as spam, or None if it is not to be taught."""
        spam = confident_label(verdict)
        if spam is None:
            return None
        self._confident[spam] += 1
        return None if self._confident[spam] % ONE_IN else spam
