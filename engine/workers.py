"""The process pool: for a stream of mail (`spread`), or for long jobs (`run_jobs`).

Reading mail holds the interpreter lock, so the workers are forked processes, which share the
models and the corpus of their parent. Tasks and results travel through files in memory, and only
their lengths through pipes: no pipe can fill, so neither side ever waits for the other to read.
Call it from a process that has no other threads. What only a worker needs is imported late, since
most commands start none.
"""

import gc
import os
import struct
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, cycle, islice
from typing import NoReturn, TypeVar

import msgspec

from .errors import TemporaryError, explained

T = TypeVar("T")
Chunk = list[tuple[bytes, bytes]]  # for each message a note, such as its source, and its bytes
CountStep = Callable[[], None]  # called for each message done, to advance a progress bar

CHUNK_MESSAGES = 200
CHUNK_BYTES = 1 << 20
DEPTH = 8  # chunks that a worker may have waiting, so that it works on while its parent is busy
MOST_WORKERS = 16  # one parent cannot feed more with mail
PROGRESS_MS = 100
GRACE = 2  # seconds in which a worker that must stop can clear its scratch files away
NOTICE = struct.Struct("<Q?")  # the length of what a slot holds, and whether that is an error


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
    """`map(work, stream)` in `count` processes, in order and in bounded memory."""
    encode, decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(result).decode
    decode_chunk = msgspec.msgpack.Decoder(Chunk).decode
    with pool(lambda task: encode(work(decode_chunk(task))), count, DEPTH) as workers:
        busy: deque[Worker] = deque()
        for worker, chunk in zip(cycle(workers), stream):
            while worker.is_full:
                yield decode(busy.popleft().receive())
            worker.send(encode(chunk))
            busy.append(worker)
        while busy:
            yield decode(busy.popleft().receive())


def run_jobs(
    jobs: Sequence[Callable[[CountStep], T]], count: int, show_steps: Callable[[int], None]
) -> list[T]:
    """Each job's result. Jobs start in order, each in whichever of `count` processes is free.

    `show_steps` is told now and then how many steps they have counted. An error stops them all.
    """
    import mmap
    import pickle
    import select

    count = min(count, len(jobs))
    steps = memoryview(mmap.mmap(-1, 8 * (len(jobs) + 1))).cast("q")  # of each job, shared

    def run(number: int) -> T:
        def count_step() -> None:
            steps[number] += 1
            if count == 1:
                show_steps(sum(steps))

        return jobs[number](count_step)

    if count <= 1:
        return list(map(run, range(len(jobs))))
    results: dict[int, T] = {}
    running: dict[Worker, int] = {}
    waiting = deque(range(len(jobs)))
    with pool(lambda task: pickle.dumps(run(int(task))), count, 1) as workers:
        by_pipe, answered = {worker.answers: worker for worker in workers}, select.poll()
        for pipe in by_pipe:
            answered.register(pipe, select.POLLIN)
        while waiting or running:
            for worker in workers:
                if waiting and not worker.is_full:
                    running[worker] = waiting.popleft()
                    worker.send(b"%d" % running[worker])
            for pipe, _ in answered.poll(PROGRESS_MS):
                result = pickle.loads(by_pipe[pipe].receive())
                results[running.pop(by_pipe[pipe])] = result
            show_steps(sum(steps))
    return [results[number] for number in range(len(jobs))]


@contextmanager
def pool(work: Callable[[bytes], bytes], count: int, depth: int) -> Iterator[list["Worker"]]:
    gc.freeze()  # or each worker's collector would copy every page of objects
    with ExitStack() as stack:
        yield [stack.enter_context(closing(Worker(work, depth))) for _ in range(count)]


class Worker:
    """A process that answers each task with `work(task)`, with up to `depth` of them waiting."""

    def __init__(self, work: Callable[[bytes], bytes], depth: int) -> None:
        import signal

        self._slots = [os.memfd_create("spamctl") for _ in range(depth)]
        self._to_fill, self._to_read = cycle(self._slots), cycle(self._slots)
        self._sizes: deque[int] = deque()  # of the tasks not yet answered
        tasks, self._tasks = os.pipe()
        self.answers, answers = os.pipe()
        parent, self._pid = os.getpid(), os.fork()
        if self._pid == 0:

            def stop(*_: object) -> NoReturn:
                """Unwind the task, so that it clears up, and be killed if that takes too long."""
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(GRACE)
                raise SystemExit

            try:
                with suppress(BaseException):
                    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers it
                    signal.signal(signal.SIGTERM, stop)
                    signal.signal(signal.SIGALRM, lambda *_: os.getppid() == parent or stop())
                    signal.setitimer(signal.ITIMER_REAL, 1, 1)
                    os.close(self._tasks)
                    os.close(self.answers)
                    self._serve(work, tasks, answers)
            finally:
                os._exit(0)
        os.close(tasks)
        os.close(answers)

    @property
    def is_full(self) -> bool:
        return len(self._sizes) == len(self._slots) or sum(self._sizes) > 2 * DEPTH * CHUNK_BYTES

    def send(self, task: bytes) -> None:
        self._sizes.append(len(task))
        with suppress(BrokenPipeError):  # `receive` tells why the worker has gone
            put(task, next(self._to_fill), self._tasks)

    def receive(self) -> bytes:
        """The answer to the oldest task. An error in the worker is raised here."""
        slot = next(self._to_read)
        answer = take(slot, self.answers)
        if self._sizes.popleft() > 2 * CHUNK_BYTES:
            os.ftruncate(slot, 0)
        return answer

    def close(self) -> None:
        from signal import SIGTERM

        os.kill(self._pid, SIGTERM)
        for descriptor in (*self._slots, self._tasks, self.answers):
            os.close(descriptor)
        os.waitpid(self._pid, 0)

    def _serve(self, work: Callable[[bytes], bytes], tasks: int, answers: int) -> None:
        for slot in self._to_read:
            try:
                put(work(take(slot, tasks)), slot, answers)
            except Exception as error:
                import pickle

                put(pickle.dumps(explained(error)), slot, answers, is_error=True)
                return


def put(data: bytes, slot: int, pipe: int, is_error: bool = False) -> None:
    os.write(pipe, NOTICE.pack(os.pwrite(slot, data, 0), is_error))


def take(slot: int, pipe: int) -> bytes:
    if not (notice := os.read(pipe, NOTICE.size)):
        raise TemporaryError("a worker process died, perhaps for lack of memory")
    length, is_error = NOTICE.unpack(notice)
    data = os.pread(slot, length, 0)
    if is_error:
        import pickle

        raise pickle.loads(data)
    return data
