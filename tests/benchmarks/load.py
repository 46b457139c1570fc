"""Keep a server busy from some connections at once, and note how it copes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count

import numpy as np

from tests.support.milter_client import MilterClient

from .measure import cpu_seconds


@dataclass(frozen=True)
class Load:
    rate: float  # messages a second
    cpu: float  # the server's milliseconds a message
    p50: float  # milliseconds
    p99: float


def ask_milter(address, letter):
    """A new connection for each message, as most mail comes."""
    with MilterClient(address) as client:
        reply = client.check(letter)
    assert reply.header("X-Spamctl-Fault") is None, reply


def drive(server, ask, messages, connections, seconds):
    # A step that shares no factor with the count visits all of the mail, and evenly from the start.
    numbers = count(step=7919)

    def work(_):
        waits = []
        while (began := time.perf_counter()) < end:
            ask(server.address, messages[next(numbers) % len(messages)])
            waits.append(time.perf_counter() - began)
        return waits

    cpu, start = cpu_seconds(server.pids), time.perf_counter()
    end = start + seconds
    with ThreadPoolExecutor(connections) as pool:
        waits = np.concatenate(list(pool.map(work, range(connections)))) * 1000
    elapsed, cpu = time.perf_counter() - start, cpu_seconds(server.pids) - cpu
    return Load(len(waits) / elapsed, 1000 * cpu / len(waits), *np.percentile(waits, [50, 99]))


@contextmanager
def meanwhile(action, pause):
    """Do something again and again, `pause` seconds apart, for as long as the block runs."""
    done = threading.Event()

    def repeat():
        while not done.wait(pause):
            action()

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            done.set()
            running.result()
