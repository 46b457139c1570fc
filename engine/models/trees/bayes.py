"""Bernoulli naive Bayes: the hybrid whose tree is only a root."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

from .hybrid import SMOOTHING, Common, Hybrid, Positive


class BayesParameters(Common, frozen=True):
    smoothing: Positive = SMOOTHING


class NaiveBayes(Hybrid):
    Parameters = BayesParameters
    PAPER: ClassVar[Mapping[str, Any]] = {}
    FIXED: ClassVar[Mapping[str, Any]] = {"chi": math.inf}
