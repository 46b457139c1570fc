"""Run a function over a stream of mail on every core, in order and in bounded memory.

Reading mail holds the interpreter lock, so the workers are forked processes, which share the
models of their parent. Chunks and results travel through files in memory, and only their lengths
through pipes: no pipe can fill, so neither side ever waits for the other to read.
Call it from a process that has no other threads.
"""

import gc
import os
import struct
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, cycle, islice
from typing import TypeVar

import msgspec

from .errors import TemporaryError

T = TypeVar("T")
Chunk = list[tuple[bytes, bytes]]  # for each message a note, such as its source, and its bytes

CHUNK_MESSAGES = 200
CHUNK_BYTES = 1 << 20
DEPTH = 8  # chunks that a worker may have waiting, so that it works on while its parent is busy
MOST_WORKERS = 16  # one parent cannot feed more
LENGTH = struct.Struct("<Q")


def chunks(mail: Iterable[tuple[bytes, bytes]]) -> Iterator[Chunk]:
    chunk: Chunk = []
    size = 0
    for one in mail:
        chunk.append(one)
        size += len(one[1])
        if len(chunk) >= CHUNK_MESSAGES or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def peek(stream: Iterator[Chunk], few: int = 2) -> tuple[bool, Iterator[Chunk]]:
    """Whether a stream has more than `few` chunks, and all of it."""
    first = deque(islice(stream, few + 1))
    return len(first) > few, chain((first.popleft() for _ in range(len(first))), stream)


def cores() -> int:
    return min(len(os.sched_getaffinity(0)), MOST_WORKERS)


def spread(
    work: Callable[[Chunk], T], result: type[T], stream: Iterator[Chunk], count: int
) -> Iterator[T]:
    """`map(work, stream)` in `count` processes, or in this one if that is 1 or the stream short."""
    is_long, stream = peek(stream) if count > 1 else (False, stream)
    yield from in_workers(work, result, stream, count) if is_long else map(work, stream)


def in_workers(
    work: Callable[[Chunk], T], result: type[T], stream: Iterator[Chunk], count: int
) -> Iterator[T]:
    decode = msgspec.msgpack.Decoder(result).decode
    gc.freeze()  # or each worker's collector would copy every page of objects
    with ExitStack() as stack:
        workers = [stack.enter_context(closing(Worker(work))) for _ in range(count)]
        busy: deque[Worker] = deque()
        for worker, chunk in zip(cycle(workers), stream):
            while worker.is_full:
                yield decode(busy.popleft().receive())
            worker.send(msgspec.msgpack.encode(chunk))
            busy.append(worker)
        while busy:
            yield decode(busy.popleft().receive())


class Worker:
    def __init__(self, work: Callable[[Chunk], object]) -> None:
        self._slots = [os.memfd_create("spamctl") for _ in range(DEPTH)]
        self._next = cycle(self._slots)
        self._sent: deque[tuple[int, int]] = deque()
        orders, self._orders = os.pipe()
        self._answers, answers = os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(self._orders)
                os.close(self._answers)
                self._serve(work, orders, answers)
            except (BrokenPipeError, KeyboardInterrupt):
                pass
            except BaseException as error:
                sys.excepthook(type(error), error, error.__traceback__)
            finally:
                os._exit(1)
        os.close(orders)
        os.close(answers)

    @property
    def is_full(self) -> bool:
        waiting = sum(size for _, size in self._sent)
        return len(self._sent) == DEPTH or waiting > 2 * DEPTH * CHUNK_BYTES

    def send(self, data: bytes) -> None:
        slot = next(self._next)
        self._sent.append((slot, len(data)))
        try:
            put(data, slot, self._orders)
        except BrokenPipeError:
            raise TemporaryError("a worker process died") from None

    def receive(self) -> bytes:
        slot, size = self._sent.popleft()
        if (data := take(slot, self._answers)) is None:
            raise TemporaryError("a worker process died")
        if size > 2 * CHUNK_BYTES:
            os.ftruncate(slot, 0)
        return data

    def close(self) -> None:
        from signal import SIGKILL  # slow to import, and most commands start no worker

        os.kill(self._pid, SIGKILL)
        os.waitpid(self._pid, 0)
        for descriptor in (*self._slots, self._orders, self._answers):
            os.close(descriptor)

    def _serve(self, work: Callable[[Chunk], object], orders: int, answers: int) -> None:
        decode = msgspec.msgpack.Decoder(Chunk).decode
        for slot in self._next:
            if (data := take(slot, orders)) is None:
                return
            put(msgspec.msgpack.encode(work(decode(data))), slot, answers)


def put(data: bytes, slot: int, pipe: int) -> None:
    os.write(pipe, LENGTH.pack(os.pwrite(slot, data, 0)))


def take(slot: int, pipe: int) -> bytes | None:
    """None once the other end is gone."""
    length = os.read(pipe, LENGTH.size)
    return os.pread(slot, LENGTH.unpack(length)[0], 0) if length else None
