from collections.abc import Callable
from hashlib import _Hash

from .part import Part

class Walker:
    parts: list[Part]
    limits: set[str]
    def __init__(self, is_kept: Callable[[bytes], bool], digest: _Hash | None = None) -> None: ...
    def feed(self, chunk: bytes) -> None: ...
    def finish(self) -> bytes: ...
