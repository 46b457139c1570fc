"""What a learner keeps of its lessons in order to refit: rule hits and word hashes, but no text.

Each class has half the memory, so that a long run of one cannot push the other out.
"""

import struct

from ._choice import TrainingSet

HEAD = struct.Struct("=II")  # a lesson's length in 32-bit numbers, and its serial number
COUNTS = struct.Struct("<QQQ")


class KeptLessons:
    def __init__(self, rules: int, most: int, memory: int) -> None:
        """The newest `most` lessons of each class, or as many as fit."""
        self.seen = 0
        self._rules, self._most, self._room = rules, most, memory // 2
        self._counts = [0, 0]
        self._lessons: list[bytearray | memoryview] = [bytearray(), bytearray()]

    @property
    def size(self) -> int:
        return COUNTS.size + sum(map(len, self._lessons))

    def add(self, hits: bytes, words: bytes, spam: bool) -> None:
        lessons = self._lessons[spam]
        if isinstance(lessons, memoryview):  # copied only now: most restored models only score
            lessons = self._lessons[spam] = bytearray(lessons)
        body = hits + bytes(-len(hits) % 4) + words
        lessons += HEAD.pack((HEAD.size + len(body)) // 4, self.seen & 0xFFFFFFFF) + body
        self.seen += 1
        self._counts[spam] += 1
        while lessons and (self._counts[spam] > self._most or len(lessons) > self._room):
            del lessons[: max(4 * HEAD.unpack_from(lessons)[0], HEAD.size)]
            self._counts[spam] -= 1

    def training_set(self, window: int = 0) -> TrainingSet:
        """Those among the last `window` lessons, or all. Let go of it before the next `add`."""
        first = max(self.seen - window, 0) & 0xFFFFFFFF if window else 0
        return TrainingSet(self._lessons[False], self._lessons[True], self._rules, first)

    def state(self) -> dict[str, memoryview]:
        # Copies, since a bytearray cannot grow while anyone holds a view of it.
        ham, spam = (memoryview(bytes(lessons)) for lessons in self._lessons)
        counts = memoryview(COUNTS.pack(self.seen, *self._counts))
        return {"counts": counts, "ham": ham, "spam": spam}

    def restore(self, counts: memoryview, ham: memoryview, spam: memoryview) -> None:
        if len(counts) != COUNTS.size or len(ham) % 4 or len(spam) % 4:
            raise ValueError("the kept lessons are damaged")
        self.seen, *self._counts = COUNTS.unpack(counts)
        self._lessons = [ham, spam]
