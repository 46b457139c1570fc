"""The decision tree: the hybrid with nothing at its leaves but their counts of ham and spam."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .hybrid import Growing, Hybrid


class Tree(Hybrid):
    Parameters = Growing
    PAPER: ClassVar[Mapping[str, Any]] = {"chi": 0.5}
    BAYES = False
