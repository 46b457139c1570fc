import os

import pytest

from spamctl.engine import workers
from spamctl.engine.errors import TemporaryError


def stream(count, read=None):
    for number in range(count):
        if read is not None:
            read.append(number)
        yield b"%d" % number, b"x" * (3 << 20 if number % 997 == 0 else number % 50)


def sizes(chunk):
    return [(int(source), len(raw), os.getpid()) for source, raw in chunk]


def test_results_keep_their_order_and_reading_keeps_only_a_little_ahead():
    read, results = [], []
    chunks = workers.chunks(stream(10_000, read))
    for some in workers.spread(sizes, list[tuple[int, int, int]], chunks, 3):
        results += some
        assert len(read) - len(results) <= (3 * workers.DEPTH + 1) * workers.CHUNK_MESSAGES
    assert [result[:2] for result in results] == [
        (int(note), len(raw)) for note, raw in stream(10_000)
    ]
    assert len({result[2] for result in results} - {os.getpid()}) == 3


def test_a_worker_that_dies_is_an_error_and_not_a_short_result():
    with pytest.raises(TemporaryError):
        list(workers.spread(lambda chunk: os._exit(0), int, workers.chunks(stream(900)), 2))
