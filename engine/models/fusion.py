"""The default method."""

from ..settings import Section
from .base import Resources
from .dmc import DmcMember, DmcParameters
from .linear import VIEWS, GramMember
from .ppm import PpmMember, PpmParameters
from .stack import Stack, T


class FusionParameters(Section, frozen=True):
    sure: float = T.get("sure", 7)


class Fusion(Stack):
    Parameters = FusionParameters

    def __init__(self, parameters: FusionParameters, resources: Resources) -> None:
        share = resources.memory // 8
        grams = GramMember("svm", T.get("reh", 8), share, bayes=True)
        second = [PpmMember(PpmParameters(**T.get("P", {})), v, share, T.get("pp", 1.5)) for v in T.get("ppm", VIEWS[:2])]
        second += [DmcMember(DmcParameters(**T.get("D", {})), v, share, T.get("dp", 0.5)) for v in T.get("dmc", ())]
        self.arrange(VIEWS, [[grams], second], T.get("tot", [9, 12]), grams.rank, parameters.sure)
