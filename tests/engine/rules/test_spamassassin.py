"""Against an installed SpamAssassin. tests/benchmarks has the comparison of hits."""

from spamctl.engine.rules.compiled import SkipReason
from spamctl.engine.rules.compiler import Compiler
from spamctl.engine.rules.sources import read_sources
from tests.benchmarks.spamassassin_agreement import RULES, pattern_rules


def test_its_rules_have_no_errors_and_most_that_need_no_plugin_load(program):
    program("spamassassin")
    compiler = Compiler(read_sources(False, [RULES]))
    assert [skipped for skipped in compiler.skipped if skipped.why is SkipReason.ERROR] == []
    loaded, left = pattern_rules(compiler)
    assert len(loaded) > 500 and len(loaded) >= 0.85 * (len(loaded) + len(left))
