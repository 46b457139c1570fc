"""Clocks, memory and tables for the benchmarks."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import psutil

SPAMCTL = [str(Path(sys.executable).with_name("spamctl")), "--config=/dev/null"]


def run(*command, input=None, allowed=(0,)):
    """Seconds of wall time."""
    began = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), input=input, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    seconds = time.perf_counter() - began
    assert done.returncode in allowed, (command, done.stderr)
    return seconds


def spamctl(state, *arguments, **options):
    return run(*SPAMCTL, "--state", state, *arguments, **options)


def train(state, ham, spam, *options):
    """Seconds until the models are ready: `classify` waits for them if training did not."""
    seconds = spamctl(state, *options, "train-ham", ham) + spamctl(
        state, *options, "train-spam", spam
    )
    return seconds + spamctl(state, *options, "classify", input=b"Subject: ready?\n\nReady?\n")


def medians(rounds, *timers):
    """Take turns, so that a slow spell of the machine falls on every side."""
    times = [[timer() for timer in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def family(pids):
    parents = [psutil.Process(pid) for pid in pids]
    return [member for parent in parents for member in (parent, *parent.children(recursive=True))]


def cpu_seconds(pids):
    """Of these processes and their children, ended ones included."""
    return sum(sum(member.cpu_times()[:4]) for member in family(pids))


def megabytes(pids):
    """Proportional set size, so that what forked workers share counts once."""
    return sum(member.memory_full_info().pss for member in family(pids)) / 2**20


def table(title, columns, rows):
    """Print Markdown, each row as soon as it is measured."""
    print(f"\n### {title}\n\n| {' | '.join(columns)} |\n|{' --- |' * len(columns)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)


def cell(value):
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if isinstance(value, int) or value >= 100 else f"{value:.3g}"
