"""The methods by name. Each is imported only when it is asked for."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import msgspec

from ..errors import ConfigError
from .base import Model, Resources

METHODS = {
    "fusion": ("fusion.fusion", "Fusion"),
    "dmc": ("compression.dmc", "Dmc"),
    "ppm": ("compression.ppm", "Ppm"),
    "lr": ("linear.online", "LogisticRegression"),
    "svm": ("linear.online", "Svm"),
    "lr-batch": ("linear.batch", "BatchLogisticRegression"),
    "svm-batch": ("linear.batch", "BatchSvm"),
    "nb": ("trees.bayes", "NaiveBayes"),
    "tree": ("trees.tree", "Tree"),
    "hybrid": ("trees.hybrid", "Hybrid"),
}


def model_class(method: str) -> type[Model]:
    if method not in METHODS:
        raise ConfigError(f"unknown method {method!r}: choose from {', '.join(METHODS)}")
    module, name = METHODS[method]
    found: type[Model] = getattr(import_module(f".{module}", __package__), name)
    return found


def create(method: str, parameters: Mapping[str, Any], resources: Resources) -> Model:
    """An empty model. Parameter values may be text, as they come from a command line."""
    kind = model_class(method)
    try:
        checked = msgspec.convert(parameters, kind.Parameters, strict=False)
    except msgspec.ValidationError as error:
        known = ", ".join(kind.Parameters.__struct_fields__)
        raise ConfigError(f"parameters of {method}: {error} (it takes {known})") from None
    return kind(checked, resources)
