"""The default method."""

from .linear import Svm


class Fusion(Svm):
    pass
