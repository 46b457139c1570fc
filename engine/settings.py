"""The engine's sections of the configuration file."""

from typing import Annotated, Any

from msgspec import Meta, Struct


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings, in which an unknown key is an error."""


class Learning(Section, frozen=True):
    """What the models depend on besides the lessons. A change calls for a rebuild."""

    method: str = "fusion"
    parameters: dict[str, Any] = {}
    memory_mb: Annotated[int, Meta(ge=16, le=16384)] = 256
    bundled_rules: bool = True
    rule_files: tuple[str, ...] = ()


class Scoring(Section, frozen=True):
    """How a model's odds become a score and a verdict."""

    cost_ratio: Annotated[float, Meta(gt=0, le=1e12)] = 9.0
    unsure: Annotated[float, Meta(ge=-1000, le=5)] = 2.0
    min_lessons: Annotated[int, Meta(ge=1)] = 20


class SelfTraining(Section, frozen=True):
    """Whether the daemon learns from answered mail, spam traps and its own confident verdicts."""

    enabled: bool = True
