"""Check the rules that files define, and compile them for the scanner."""

from collections.abc import Iterable, Iterator
from fnmatch import filter as matching
from graphlib import CycleError, TopologicalSorter

import hyperscan
from msgspec.structs import replace

from . import expressions
from ._arithmetic import Step
from ._measures import MEASURES
from ._pcre import Matcher
from ._records import tag_of, text_name
from .automata import Automaton
from .compiled import CompiledRules, RuleTest, SkipReason, View
from .definitions import Definitions, Rule
from .pcre import to_pcre
from .regex import UnsupportedPattern
from .sources import Source

FLAGS = hyperscan.HS_FLAG_SINGLEMATCH | hyperscan.HS_FLAG_ALLOWEMPTY


def database(patterns: dict[int, str]) -> bytes:
    """Raises hyperscan.error."""
    built = hyperscan.Database()
    built.compile([text.encode() for text in patterns.values()], list(patterns), flags=FLAGS)
    return hyperscan.dumpb(built)


def is_accepted(expression: str) -> bool:
    try:
        return bool(database({0: expression}))
    except hyperscan.error:
        return False


class Compiler:
    """Creating one checks every rule, quickly: `rules` is what will be in force and `skipped` what
    will not. `compile` is the slow part."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.definitions = Definitions(sources)
        self.rules, self.skipped = self.definitions.rules, self.definitions.skipped
        self.undefined_names: list[tuple[Rule, str]] = []  # each with a meta that uses it
        self._pcre: dict[str, bytes] = {}
        for rule in list(self.rules.values()):
            try:
                if rule.name in MEASURES:
                    self._skip(rule, SkipReason.ERROR, "the name is that of a built-in measure")
                elif rule.pattern is not None:
                    self._pcre[rule.name] = to_pcre(rule.pattern)
            except UnsupportedPattern as error:
                self._skip(rule, SkipReason.UNSUPPORTED, str(error))
        self._metas = list(self._ordered_metas())
        self.skipped.sort(key=lambda skipped: (skipped.path, skipped.line))

    def _skip(self, rule: Rule, why: SkipReason, cause: str) -> None:
        del self.rules[rule.name]
        self.skipped.append(rule.line.skipped(why, cause, rule.name))

    def _expanded_terms(self, meta: Rule) -> Iterator[expressions.Term]:
        for term in meta.terms:
            if isinstance(term, str) and term.startswith("rules_matching("):
                yield 0.0
                for name in matching(self.rules, term.partition("(")[2][:-1]):
                    yield from (name, Step.ADD) if name != meta.name else ()
            else:
                yield term

    def _ordered_metas(self) -> Iterator[Rule]:
        """The metas that can run, each after the metas that it uses. The rest are skipped."""
        metas = {
            rule.name: replace(rule, terms=tuple(self._expanded_terms(rule)))
            for rule in self.rules.values()
            if rule.terms
        }
        uses = {
            name: [term for term in meta.terms if isinstance(term, str)]
            for name, meta in metas.items()
        }
        while True:
            try:
                order = [name for name in TopologicalSorter(uses).static_order() if name in uses]
                break
            except CycleError as error:
                for name in error.args[1][1:]:
                    self._skip(metas[name], SkipReason.ERROR, "it depends on itself")
                    del uses[name]
        defined = {*self.rules, *MEASURES, *(skipped.name for skipped in self.skipped)}
        for name in order:
            self.undefined_names += [
                (metas[name], used) for used in uses[name] if used not in defined
            ]
            if uses[name] and not any(u in self.rules or u in MEASURES for u in uses[name]):
                self._skip(metas[name], SkipReason.NO_INPUT, ", ".join(dict.fromkeys(uses[name])))
            else:
                yield metas[name]

    def compile(self) -> CompiledRules:
        rules = sorted(self.rules.values(), key=lambda rule: (rule.is_subrule, rule.name))
        names = [rule.name for rule in rules]
        places = {name: place for place, name in enumerate((*names, *MEASURES))}
        views: dict[View, int] = {}
        tests: list[RuleTest] = []
        patterns: dict[str, dict[int, str]] = {}
        for place, rule in enumerate(rules):
            if rule.view is None:
                continue
            test = RuleTest(place, views.setdefault(rule.view, len(views)), negated=rule.negated)
            if rule.pattern is None:
                tests.append(replace(test, if_present=1))
                continue
            automaton = Automaton(rule.pattern, tag_of(rule.view, test.view))
            patterns.setdefault(text_name(rule.view), {})[len(tests)] = automaton.expression
            tests.append(self._pattern_test(rule, test, automaton.exact))

        databases = {}
        for text, wanted in patterns.items():
            databases[text], refused = self._database(wanted)
            for number in refused:
                pcre = self._pcre[names[tests[number].place]]
                tests[number] = replace(tests[number], pcre=pcre, filtered=False)
        metas: list[float] = []
        for meta in self._metas:
            metas += [*expressions.encode(list(meta.terms), places), Step.STORE, places[meta.name]]
        errors = (
            f"{s.path}:{s.line}: {s.cause}" for s in self.skipped if s.why is SkipReason.ERROR
        )
        return CompiledRules(
            names,
            [rule.description for rule in rules if not rule.is_subrule],
            list(views),
            tests,
            {text: data for text, data in databases.items() if data},
            list(map(float, metas)),
            next(errors, ""),
        )

    def _pattern_test(self, rule: Rule, test: RuleTest, exact: bool) -> RuleTest:
        pcre = self._pcre[rule.name]
        # A missing field reads as an empty one, but a message without links has no empty link.
        is_field = rule.line.keyword.endswith("header")
        return replace(
            test,
            if_absent=Matcher(pcre).run(rule.if_unset)[0] if is_field else 0,
            most=rule.most,
            pcre=None if exact and rule.most == 1 else pcre,
        )

    def _database(self, wanted: dict[int, str]) -> tuple[bytes, list[int]]:
        """The database, and the tests that had to be left out of it."""
        try:
            return database(wanted), []
        except hyperscan.error:  # which does not say whose fault it was
            accepted = {number: text for number, text in wanted.items() if is_accepted(text)}
        try:
            return database(accepted), [number for number in wanted if number not in accepted]
        except hyperscan.error:
            return b"", list(wanted)
