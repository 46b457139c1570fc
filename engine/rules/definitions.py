"""The rules that `.cf` files define. A later definition replaces an earlier one of its name."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from msgspec import Struct

from ..message.canonical import is_kept
from . import expressions, regex
from .compiled import FieldForm, Skipped, SkipReason, View
from .config_lines import Line, as_text, read_lines
from .sources import Source
from .templates import Templates

KINDS = ("header", "body", "rawbody", "full", "uri", "mimeheader", "meta")
NAME = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
TWO_WORDS = re.compile(r"(\S*)[ \t]*(.*)", re.ASCII)
COMPARISON = re.compile(r"(\S+?)\s*([=!]~)\s*(.*?)(?:\s+\[if-unset:\s*(.*)\])?", re.ASCII)
EXISTS = re.compile(r"(!?)\s*exists:\s*([!-9;-~]+)")
DELIMITED = re.compile(r"(?:m?(/)|m([^\w\s]))(.*)(\W)([a-z]*)", re.ASCII)
CLOSERS = {"{": "}", "(": ")", "[": "]", "<": ">"}
MOST_HITS = 1_000
SEVERAL_FIELDS = {
    "tocc": (b"to", b"cc"),
    "MESSAGEID": (b"x-message-id", b"resent-message-id", b"x-original-message-id", b"message-id"),
    "envelopefrom": (b"return-path",),
}
PSEUDO_FIELDS = {
    "all": "all",
    "all-external": "all",
    "all-untrusted": "all",
    "x-spam-relays-external": "relays",
    "x-spam-relays-untrusted": "relays",
    "spamctl-filename": "filename",
    "spamctl-hidden": "hidden",
    "spamctl-link-text": "link-text",
}


class RuleSkipped(Exception):
    def __init__(self, why: SkipReason, cause: str) -> None:
        self.why, self.cause = why, cause


class Rule(Struct, frozen=True):
    """A meta has `terms`. Any other rule has a `view`, and a `pattern` unless it is `exists:`."""

    name: str
    line: Line
    description: str = ""
    view: View | None = None
    pattern: regex.Node | None = None
    negated: bool = False
    if_unset: bytes = b""
    most: int = 1
    terms: tuple[expressions.Term, ...] = ()

    @property
    def is_subrule(self) -> bool:
        """Whether it serves only as a part of metas."""
        return self.name.startswith("__")


def two_words(text: str) -> tuple[str, str]:
    found = TWO_WORDS.match(text)
    return (found[1], found[2]) if found else ("", "")


def field_view(kind: str, specification: str) -> View:
    name, *modifiers = specification.lower().rstrip(":").split(":")
    if unknown := set(modifiers) - {"raw", "addr", "name"}:
        raise RuleSkipped(SkipReason.UNSUPPORTED, f"the modifier :{min(unknown)} is not supported")
    form = max((FieldForm[modifier.upper()] for modifier in modifiers), default=FieldForm.DECODED)
    if {"name", "raw"} <= set(modifiers):
        form = FieldForm.RAW_NAME
    if kind == "header" and name in PSEUDO_FIELDS:
        raw = form == FieldForm.RAW and PSEUDO_FIELDS[name] == "all"
        return View("all-raw" if raw else PSEUDO_FIELDS[name])
    if specification.partition(":")[0] == "MESSAGEID":  # in other letters it is just a field
        name = "MESSAGEID"
    fields = SEVERAL_FIELDS.get(name, (name.encode("latin-1"),))
    if not is_kept(fields[0]) or name in ("all-trusted", "all-internal"):
        raise RuleSkipped(
            SkipReason.DROPPED_FIELD, f"{specification} is added or changed on delivery"
        )
    return View(kind, fields, form)


class Definitions:
    """Gathers the lines about each name from all files; only then are they made into rules."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.skipped: list[Skipped] = []
        self._lines: dict[str, Line] = {}
        self._barred: dict[str, Line] = {}
        self._notes: dict[tuple[str, str], str] = {}
        self._templates = Templates()
        for source in sources:
            for line in read_lines(source, self.skipped):
                self._take(line)
        self.rules: dict[str, Rule] = {}
        for name, line in (self._barred | self._lines).items():
            try:
                self.rules[name] = self._rule(name, line)
            except RuleSkipped as skip:
                self.skipped.append(line.skipped(skip.why, skip.cause, name))
            except regex.UnsupportedPattern as error:
                self.skipped.append(line.skipped(SkipReason.UNSUPPORTED, str(error), name))
            except (regex.PatternError, expressions.ExpressionError) as error:
                self.skipped.append(line.skipped(SkipReason.ERROR, str(error), name))

    def note(self, keyword: str, name: str) -> str:
        """What the last `describe`, `score` or `tflags` line said of a rule."""
        return self._notes.get((keyword, name), "")

    def _take(self, line: Line) -> None:
        name, rest = two_words(line.rest)
        if line.keyword in KINDS:
            (self._barred if line.barred else self._lines)[name] = line
        elif line.barred:
            return
        elif line.keyword in ("describe", "score", "tflags"):
            self._notes[line.keyword, name] = rest
        elif line.keyword.startswith("replace_"):
            self._templates.take(line.keyword, name, rest)
        elif line.keyword == "include":
            self.skipped.append(
                line.skipped(SkipReason.ERROR, "include: list the file in rule_files")
            )
        elif "_" not in line.keyword:  # the rest set up SpamAssassin itself
            for meant in get_close_matches(line.keyword, (*KINDS, "describe", "endif"), 1, 0.7):
                cause = f"unknown keyword {line.keyword}: is it {meant}?"
                self.skipped.append(line.skipped(SkipReason.ERROR, cause))

    def _rule(self, name: str, line: Line) -> Rule:
        text = two_words(line.rest)[1]
        self._check(name, line, text)
        description = as_text(self.note("describe", name).replace("\\#", "#"))
        if line.keyword == "meta":
            return Rule(name, line, description, terms=tuple(expressions.parse(text)))
        view, negated, if_unset = View(line.keyword), False, ""
        if line.keyword.endswith("header"):
            if found := EXISTS.fullmatch(text):
                view = field_view(line.keyword, f"{found[2]}:raw")
                return Rule(name, line, description, view, negated=bool(found[1]))
            if not (found := COMPARISON.fullmatch(text)):
                raise RuleSkipped(
                    SkipReason.ERROR, "expected FIELD =~ /pattern/, !~ or exists:FIELD"
                )
            view, negated = field_view(line.keyword, found[1]), found[2] == "!~"
            text, if_unset = found[3], found[4] or ""
        flags = self.note("tflags", name).split()
        if view.kind == "body" and "nosubject" in flags:
            view = View("body-alone")
        most = MOST_HITS if "multiple" in flags and not negated else 1
        if limit := re.search(r"\bmaxhits=([1-9]\d{0,8})", " ".join(flags)):
            most = min(most, int(limit[1]))
        pattern = self._pattern(name, text)
        return Rule(
            name, line, description, view, pattern, negated, if_unset.encode("latin-1"), most
        )

    def _check(self, name: str, line: Line, text: str) -> None:
        if line.barred:
            raise RuleSkipped(line.barred, "its if or ifplugin does not hold")
        if not NAME.fullmatch(name):
            raise RuleSkipped(
                SkipReason.ERROR, "a name has only letters, digits and _, and no digit first"
            )
        if text.startswith("eval:"):
            raise RuleSkipped(SkipReason.PLUGIN, text.partition("(")[0])
        if re.fullmatch(r"(?:[+-]?[0.]+\s*)+", self.note("score", name)):
            raise RuleSkipped(SkipReason.DISABLED, "its score is 0")
        if "YES" in name.upper() and not name.startswith("__"):
            cause = "mail clients that search X-Spam-Status for YES would junk what it hits"
            raise RuleSkipped(SkipReason.UNSUPPORTED, cause)

    def _pattern(self, name: str, text: str) -> regex.Node:
        found = DELIMITED.fullmatch(text)
        opener = found and (found[1] or found[2])
        if not found or not opener or found[4] != CLOSERS.get(opener, opener):
            raise RuleSkipped(SkipReason.ERROR, "expected /pattern/flags (write # as \\#)")
        if unknown := set(found[5]) - set("imsxoadlup"):
            raise RuleSkipped(SkipReason.ERROR, f"unknown pattern flag {min(unknown)}")
        if re.search(r"(?<!\\)%\{[A-Z]", found[3]):
            raise RuleSkipped(
                SkipReason.UNSUPPORTED, "%{TAG} captures from other rules are not supported"
            )
        return regex.parse(self._templates.expand(name, found[3]), found[5])
