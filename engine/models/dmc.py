"""The `dmc` method: which class's dynamic Markov model compresses the message better."""

from typing import Annotated, Literal

from msgspec import Meta

from ..settings import Section
from ._dmc import DmcKernel
from .arrays import allocate, take
from .base import Resources, State
from .member import Compressor
from .stack import Seat, Stack

CLASSES = ("ham", "spam")


class DmcParameters(Section, frozen=True):
    # A state is cloned for an edge taken this often, if the other edges to it were taken that often.
    often: Annotated[float, Meta(ge=0.5, le=1e4)] = 2.0
    elsewhere: Annotated[float, Meta(ge=0.5, le=1e4)] = 2.0
    floor: Annotated[float, Meta(ge=1e-6, le=10)] = 0.02  # added to each count to predict
    adaptive: bool = False  # learn a message, in scratch space, while scoring it
    views: Literal["separate", "raw"] = "separate"


class DmcMember(Compressor):
    def __init__(self, parameters: DmcParameters, memory: int) -> None:
        self._parameters = parameters
        self._kernels = [self._kernel(allocate(memory // 2)) for _ in CLASSES]

    def _kernel(self, memory: memoryview) -> DmcKernel:
        p = self._parameters
        return DmcKernel(memory, p.often, p.elsewhere, p.floor, p.adaptive)

    def predict(self, text: bytes, chances: memoryview) -> None:
        self._kernels[0].predict(text, chances)
        self._kernels[1].predict(text, chances[len(text) :])

    def learn(self, text: bytes, spam: bool) -> None:
        self._kernels[spam].learn(text)

    def state(self) -> State:
        return {name: kernel.memory for name, kernel in zip(CLASSES, self._kernels, strict=True)}

    def restore(self, state: State) -> None:
        size = self._kernels[0].memory.nbytes
        self._kernels = [self._kernel(take(state, name, size)) for name in CLASSES]

    def size(self) -> int:
        return sum(kernel.size for kernel in self._kernels)


class Dmc(Stack):
    Parameters = DmcParameters
    PAPER = {"views": "raw", "adaptive": True}  # noqa: RUF012

    def __init__(self, parameters: DmcParameters, resources: Resources) -> None:
        views = ["raw"] if parameters.views == "raw" else ["header", "text"]
        memory = resources.memory // len(views)
        self.seats = [Seat(f"dmc/{v}", v, DmcMember(parameters, memory), 6) for v in views]
