"""One line of the doctor's report."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "warning", "problem"]
    topic: str
    text: str
    fix: str = ""


class Topic(NamedTuple):
    name: str

    def ok(self, text: str) -> Finding:
        return Finding("ok", self.name, text)

    def warning(self, text: str, fix: str) -> Finding:
        return Finding("warning", self.name, text, fix)

    def problem(self, text: str, fix: str) -> Finding:
        return Finding("problem", self.name, text, fix)
