import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from spamctl.engine.rules._backtrack import Backtracker
from spamctl.engine.rules.backtrack import assemble
from spamctl.engine.rules.regex import PatternError, parse
from tests.support.rules import note, rule_set

ATOMS = st.sampled_from(["a", "b", "B", "c", " ", ".", r"\w", r"\W", r"\s", "[^a]", "[a-c]", r"\n"])
EMPTIES = st.sampled_from(["b{0,50}", "^", "$", r"\b", r"\A", "(?<=a)", "(?<![bc] )"])
COUNTS = st.sampled_from(["*", "+", "?", "*?", "+?", "{2}", "{1,3}", "{2,}", "++"])


def grown(inner):
    return st.one_of(
        st.lists(inner, min_size=2, max_size=3).map("".join),
        st.tuples(inner, inner).map(lambda pair: "(?:{}|{})".format(*pair)),
        st.tuples(inner, COUNTS).map(lambda pair: "(?:{}){}".format(*pair)),
        st.tuples(st.sampled_from(["=", "!", "i:"]), inner).map(lambda p: "(?{}{})".format(*p)),
    )


PLAIN = st.recursive(ATOMS | ATOMS | EMPTIES, grown, max_leaves=6)
PATTERNS = PLAIN | st.tuples(PLAIN, PLAIN).map(lambda pair: r"({}){}\1".format(*pair))
FLAGS = st.sampled_from(["", "i", "s"])
TEXTS = st.lists(st.text("abcB \n", min_size=1, max_size=8), min_size=6, max_size=6)


def matches(pattern, text, flags="", **limits):
    return Backtracker(*assemble(parse(pattern, flags))).matches(text, **limits)


def python_finds(pattern, flags, text):
    return bool(re.search(f"(?{flags}:{pattern})".encode(), text.encode()))


@settings(max_examples=200)
@given(PATTERNS, FLAGS, TEXTS)
def test_the_backtracker_agrees_with_pythons(pattern, flags, texts):
    for text in texts:
        assert matches(pattern, text.encode(), flags) == python_finds(pattern, flags, text)


@settings(max_examples=25, phases=[Phase.generate])  # each shrink would be a compilation
@given(st.lists(st.tuples(PATTERNS, FLAGS), min_size=6, max_size=6), TEXTS)
def test_patterns_scanned_together_hit_as_each_would_alone(patterns, texts):
    rules = rule_set(
        "".join(
            f"rawbody B{n} /{pattern}/{flags}\nheader H{n} X-Note =~ /{pattern}/{flags}\n"
            for n, (pattern, flags) in enumerate(patterns)
        )
        + "header __NEIGHBOUR X-Other =~ /a/\n"
    )
    for text in filter(str.strip, texts):
        value = " ".join(text.split())
        message = note(text, X_Note=value, X_Other="abc B")
        hits, source = rules.hit_names(message), message.parts[0].source.decode()
        for n, (pattern, flags) in enumerate(patterns):
            assert (f"B{n}" in hits) == python_finds(pattern, flags, source)
            assert (f"H{n}" in hits) == python_finds(pattern, flags, value + "\n")


@pytest.mark.parametrize(
    ("pattern", "flags", "hit", "miss"),
    [
        (r"a\z", "", b"a", b"a\n"),
        (r"a\Z", "", b"a\n", b"a\nb"),
        (r"^b$", "m", b"a\nb\nc", b"a\nbc"),
        (r"\n^", "m", b"a\nb", b"a\n"),
        (r"a b # words", "x", b"ab", b"a b"),
        (r"a(?i)b", "", b"aB", b"AB"),
        (r"(?-i:a)b", "i", b"aB", b"AB"),
        (r"[[:upper:][:digit:]]", "", b"7", b"a"),
        (r"[]a]", "", b"]", b"b"),
        (r"[\w-.]", "", b"-", b","),
        (r"\x41\101\x{41}\cI\e", "", b"AAA\t\x1b", b"AAA"),
        (r"\x{20ac}", "", "€".encode(), b"\xac"),
        (r"\h\R", "", b" \r\n", b"\n\n"),
        (r"(?<w>a|b)\k<w>\g{-1}", "", b"bbb", b"aba"),
        (r"(?>a|ab)c", "", b"ac", b"abc"),
        (r"(?<=a|bc)d", "", b"bcd", b"cd"),
        (r"a{,b", "", b"a{,b", b"ab"),
    ],
)
def test_perls_own_syntax_is_read_as_perl_reads_it(pattern, flags, hit, miss):
    assert (matches(pattern, hit, flags), matches(pattern, miss, flags)) == (1, 0)


@pytest.mark.parametrize(
    "pattern",
    [
        *("(a", "a)", "[a", "*a", "a{3,2}", "[z-a]", r"\2", "\\", r"\p{L}", "(?<=a*)", "(?{x})"),
        *("(" * 99 + ")" * 99, "(?:(?:(?:ab){999}){999}){999}", "(?:(?:(?:){9999}){9999}){9999}"),
    ],
)
def test_a_bad_or_boundless_pattern_is_refused(pattern):
    with pytest.raises(PatternError):
        assemble(parse(pattern))


def test_the_backtracker_gives_up_when_its_steps_run_out():
    assert matches(r"^(a+)+$|b", b"a" * 8 + b"b") == 1
    assert matches(r"^(a+)+$|b", b"a" * 80 + b"b") == 0


def test_exponential_rules_end_and_leave_the_others_working():
    rules = rule_set(
        r"""
        rawbody A_NESTED /^(a+)+\1$/
        rawbody B_LOOKING /(?=(?:a|aa)+c)a/
        rawbody C_PLAIN /(?:a+)+b/
        rawbody D_CONFIRMED /a(?=b)/
        """
    )
    assert rules.hit_names(note("a" * 5_000 + "b")) == ("C_PLAIN", "D_CONFIRMED")


def test_a_program_that_points_outside_itself_is_refused():
    code, sets, slots = assemble(parse("(a|b)c"))
    for damaged in ((code[:-16], sets, slots), (code, b"", slots), (code, sets, 0)):
        with pytest.raises(ValueError, match="damaged"):
            Backtracker(*damaged)
