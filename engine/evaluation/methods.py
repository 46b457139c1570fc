"""The filters to compare: each method with its settings, once for every point of a sweep."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import msgspec
from msgspec import Struct

from ..errors import ConfigError, UsageError
from ..models import registry
from ..settings import Learning, Scoring
from ..store.settings import Store

BOGOFILTER = "bogofilter"
PAPER_METHODS = ("dmc", "ppm", BOGOFILTER, "lr", "svm")
AS_PUBLISHED = {"lr": "lr-batch", "svm": "svm-batch"}
PAPER_MEMORY_MB = 1024
ALIASES = {"lambda": "cost_ratio", "λ": "cost_ratio", "χ": "chi"}
LEARNING_KEYS = ("memory_mb", "bundled_rules")


class Setting(Struct, frozen=True):
    """One `--set` or `--sweep` option: `[METHOD.]NAME=VALUE[,VALUE…]`."""

    method: str
    name: str
    values: tuple[str, ...]
    swept: bool


class Method(Struct, frozen=True):
    name: str  # as the user gave it
    point: tuple[tuple[str, str], ...]  # the swept settings
    learning: Learning
    scoring: Scoring
    as_published: bool  # taught exactly in the order given, without the journal's rebuilds
    keep: int  # lessons of each class that the journal retains
    self_training: bool = True  # in the regimes that show it the traffic

    @property
    def parameters(self) -> dict[str, Any]:
        """Every setting that its scores depend on, defaults included."""
        if self.name == BOGOFILTER:
            return {}
        shared = {key: getattr(self.learning, key) for key in (*LEARNING_KEYS, "rule_files")}
        if not self.as_published:
            shared["keep"] = self.keep
        kind = registry.model_class(self.learning.method).Parameters
        own = msgspec.convert(self.learning.parameters, kind, strict=False)
        return {**msgspec.to_builtins(own), **msgspec.to_builtins(self.scoring), **shared}


def method_names() -> tuple[str, ...]:
    return (*registry.METHODS, BOGOFILTER)


def parse_setting(text: str, swept: bool) -> Setting:
    key, _, value = (piece.strip() for piece in text.partition("="))
    method, _, name = key.rpartition(".")
    values = tuple(dict.fromkeys(map(str.strip, value.split(",")))) if swept else (value,)
    if not name or not all(values):
        form = "--sweep NAME=VALUE,VALUE…" if swept else "--set NAME=VALUE"
        raise UsageError(f"cannot read {text!r}: write {form}")
    return Setting(method, ALIASES.get(name, name.replace("-", "_")), values, swept)


def choose_methods(
    names: Sequence[str],
    settings: Sequence[Setting],
    paper: bool,
    learning: Learning,
    scoring: Scoring,
    keep: int = Store().keep,
    self_training: bool = True,
) -> list[Method]:
    """One `Method` for each name and each combination of swept values.

    A setting goes to every method that has it. `learning` and `scoring` are as configured.
    """
    methods, unused, known = [], list(settings), set[str]()
    for name in dict.fromkeys(names):
        model = AS_PUBLISHED.get(name, name) if paper else name
        known |= (takes := setting_names(model))
        own = {s.name: s for s in settings if s.name in takes and s.method in ("", name)}
        unused = [s for s in unused if s.name not in takes or s.method not in ("", name)]
        base = base_learning(model, paper, learning)
        for values in product(*(setting.values for setting in own.values())):
            chosen = dict(zip(own, values, strict=True))
            point = tuple((key, value) for key, value in chosen.items() if own[key].swept)
            methods.append(
                Method(name, point, *applied(chosen, base, scoring), paper, keep, self_training)
            )
    if unused:
        name = ".".join(filter(None, (unused[0].method, unused[0].name)))
        raise UsageError(
            f"{name} is not a setting of {', '.join(names)}: "
            f"choose from {', '.join(sorted(known)) or 'those of another method'}"
        )
    return methods


def setting_names(model: str) -> set[str]:
    if model == BOGOFILTER:
        return set()
    own = registry.model_class(model).Parameters.__struct_fields__
    return {*own, *LEARNING_KEYS, *Scoring.__struct_fields__}


def base_learning(model: str, paper: bool, configured: Learning) -> Learning:
    parameters = configured.parameters if model == configured.method else {}
    memory_mb = configured.memory_mb
    if paper and model != BOGOFILTER:
        parameters, memory_mb = dict(registry.model_class(model).PAPER), PAPER_MEMORY_MB
    return msgspec.structs.replace(
        configured, method=model, parameters=parameters, memory_mb=memory_mb
    )


def applied(
    chosen: dict[str, str], learning: Learning, scoring: Scoring
) -> tuple[Learning, Scoring]:
    if learning.method == BOGOFILTER:
        return learning, scoring
    for_learning, for_scoring = msgspec.to_builtins(learning), msgspec.to_builtins(scoring)
    kind = registry.model_class(learning.method).Parameters
    for key, value in chosen.items():
        if key in kind.__struct_fields__:
            for_learning["parameters"][key] = value
        else:
            (for_scoring if key in for_scoring else for_learning)[key] = value
    try:
        msgspec.convert(for_learning["parameters"], kind, strict=False)
        return (
            msgspec.convert(for_learning, Learning, strict=False),
            msgspec.convert(for_scoring, Scoring, strict=False),
        )
    except msgspec.ValidationError as error:
        problem = f"settings of {learning.method}: {str(error).replace('`$.', '`')}"
        raise (UsageError if chosen else ConfigError)(problem) from None
