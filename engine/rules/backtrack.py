"""A pattern as a program for _backtrack.pyx, which describes the instructions."""

from array import array

from ._backtrack import Op
from .regex import (
    UNBOUNDED,
    Anchor,
    Atomic,
    Backreference,
    Byte,
    Choice,
    Group,
    Look,
    Node,
    Repeat,
    Sequence,
    UnsupportedPattern,
    widths,
)

INSTRUCTIONS = 20_000


class Assembler:
    def __init__(self) -> None:
        self.code: list[list[int]] = []
        self.sets: dict[int, int] = {}
        self.slots = 0
        self.groups: dict[int, int] = {}  # the first of each group's two slots

    def add(self, op: Op, a: int = 0, b: int = 0, c: int = 0) -> list[int]:
        if len(self.code) >= INSTRUCTIONS:
            raise UnsupportedPattern("the pattern is too large once its repeats are written out")
        self.code.append([op, a, b, c])
        return self.code[-1]

    def set_number(self, members: int) -> int:
        return self.sets.setdefault(members, len(self.sets))

    def new_slots(self, count: int) -> int:
        self.slots += count
        return self.slots - count

    def group_slot(self, group: Group) -> int:
        if group.number not in self.groups:
            self.groups[group.number] = self.new_slots(2)
        return self.groups[group.number]

    def emit(self, node: Node) -> None:
        match node:
            case Byte(members):
                self.add(Op.RUN, self.set_number(members), 1, 1)
            case Repeat(Byte(members), least, most, True):
                self.add(Op.RUN, self.set_number(members), least, most)
            case Repeat():
                self.repeat(node)
            case Anchor():
                self.add(Op.ANCHOR, node)
            case Sequence(items):
                for item in items:
                    self.emit(item)
            case Choice(items):
                self.choice(items)
            case Group(item):
                self.add(Op.SAVE, self.group_slot(node))
                self.emit(item)
                self.add(Op.SAVE, self.group_slot(node) + 1)
            case Backreference(group, caseless):
                self.add(Op.AGAIN, self.group_slot(group), caseless)
            case Atomic(item):
                self.call(Op.ATOMIC, item)
            case Look(item, behind, negated):
                if behind:
                    self.call(Op.NOT_BEHIND if negated else Op.BEHIND, item, *widths(item))
                else:
                    self.call(Op.NOT_AHEAD if negated else Op.AHEAD, item)

    def call(self, op: Op, item: Node, shortest: int = 0, longest: int = 0) -> None:
        instruction = self.add(op, 0, shortest, longest)
        self.emit(item)
        self.add(Op.DONE)
        instruction[1] = len(self.code)

    def choice(self, items: tuple[Node, ...]) -> None:
        jumps = []
        for item in items[:-1]:
            fork = self.add(Op.FORK, len(self.code) + 1)
            self.emit(item)
            jumps.append(self.add(Op.JUMP))
            fork[2] = len(self.code)
        self.emit(items[-1])
        for jump in jumps:
            jump[1] = len(self.code)

    def repeat(self, node: Repeat) -> None:
        for _ in range(node.least):
            self.add(Op.JUMP, len(self.code) + 1)  # so that even an empty item counts
            self.emit(node.item)
        forks = []
        if node.most == UNBOUNDED:
            top, slot = len(self.code), self.new_slots(1)
            forks.append(self.add(Op.FORK, top + 1))
            self.add(Op.SAVE, slot)
            self.emit(node.item)
            self.add(Op.LOOP, top, slot)
        else:
            for _ in range(node.most - node.least):
                forks.append(self.add(Op.FORK, len(self.code) + 1))
                self.emit(node.item)
        for fork in forks:
            fork[1:3] = (fork[1], len(self.code)) if node.greedy else (len(self.code), fork[1])


def assemble(pattern: Node) -> tuple[bytes, bytes, int]:
    """The arguments of a Backtracker. Raises UnsupportedPattern."""
    assembler = Assembler()
    assembler.emit(pattern)
    assembler.add(Op.DONE)
    code = array("i", [word for instruction in assembler.code for word in instruction])
    sets = b"".join(members.to_bytes(32, "little") for members in assembler.sets)
    return code.tobytes(), sets, assembler.slots
