"""Run `spamctl evaluate`, keep its results, and write tables of them into a page of the manual."""

import argparse
import csv
import hashlib
import subprocess
from collections import defaultdict
from pathlib import Path

import msgspec
import numpy as np

from spamctl.engine.evaluation.results import Scores, Study
from tests.support.mail import COMMAND

from .workloads import ROOT

KEPT = ROOT / "build/study"


class Runner:
    def __init__(self, corpora, again, jobs):
        self.corpora, self.again, self.jobs = corpora, again, jobs
        self.kept, self.fresh = KEPT, set()
        self.commands = {}

    def __call__(self, options, *methods):
        """The (result, scores) pairs of one command."""
        self.commands[" --method ".join([f"spamctl evaluate {options}", *methods])] = None
        return [curve for method in methods for curve in self.one(options, method)]

    def one(self, options, method):
        line = f"{options} --method {method}"
        stem = KEPT / hashlib.sha256(line.encode()).hexdigest()[:16]
        results, scores = stem.with_suffix(".json"), stem.with_suffix(".csv")
        if not results.exists() or ({method, "all"} & self.again and line not in self.fresh):
            print("spamctl evaluate", line, flush=True)
            arguments = [
                "--config=/dev/null",
                "evaluate",
                *line.split(),
                "--json",
                "--scores",
                scores,
            ]
            arguments += [f"--jobs={self.jobs}"] if self.jobs else []
            results.write_bytes(subprocess.check_output([*COMMAND, *arguments], cwd=self.corpora))
            self.fresh.add(line)
        rows = defaultdict(list)
        for *key, index, label, score in csv.reader(scores.read_text().splitlines()[1:]):
            rows[tuple(key)].append((int(index), label == "spam", float(score)))
        for result in msgspec.json.decode(results.read_bytes(), type=Study).results:
            key = result.method_label, result.protocol_label, result.variant
            yield result, Scores(*map(np.array, zip(*rows[key], strict=True)), None, None)


def two_digits(value):
    return np.format_float_positional(value, 2, fractional=False, trim="-")


def markdown(cells, corner="method"):
    """A table of {(row, column): text}."""
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[row, *(cells.get((row, column), "") for column in columns)] for row in rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def regenerate(page, parts, usage):
    """Each part yields the blocks that go between its two comments in the page."""
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=usage.partition("\n")[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--again", action="append", default=[], metavar="METHOD")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    KEPT.mkdir(parents=True, exist_ok=True)
    run = Runner(options.corpora, set(options.again), options.jobs)
    for name in options.parts or parts:
        run.commands.clear()
        blocks = list(parts[name](run))
        if run.commands:
            blocks.insert(0, "\n".join(["```sh", *run.commands, "```"]))
        start, end = f"<!-- {name} -->\n", f"\n<!-- /{name} -->"
        before, rest = page.read_text().split(start)
        page.write_text(before + start + "\n\n".join(blocks) + rest[rest.index(end) :])
