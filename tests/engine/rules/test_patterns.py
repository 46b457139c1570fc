import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from spamctl.engine.rules._pcre import Matcher
from spamctl.engine.rules.pcre import Writer, to_pcre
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


def matches(pattern, text, flags=""):
    return Matcher(to_pcre(parse(pattern, flags))).run(text)[0]


def python_finds(pattern, flags, text):
    return bool(re.search(f"(?{flags}:{pattern})".encode(), text.encode()))


@settings(max_examples=200)
@given(PATTERNS, FLAGS, TEXTS)
def test_pcre2_finds_what_python_does(pattern, flags, texts):
    for longest_inline in (10_000, 0):
        matcher = Matcher(Writer(parse(pattern, flags), longest_inline).text.encode())
        for text in texts:
            assert matcher.run(text.encode())[0] == python_finds(pattern, flags, text)


@settings(max_examples=200)
@given(PATTERNS, FLAGS, TEXTS)
def test_the_same_steps_are_spent_with_and_without_the_jit(pattern, flags, texts):
    matcher, text = Matcher(to_pcre(parse(pattern, flags))), "".join(texts).encode()
    assert matcher.run(text, most=5) == matcher.run(text, most=5, jit=False)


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
        (r"(?<=^(?:a|bc){1,2} ?)d", "", b"bca d", b"aaa d"),
        (r"(?<!(a|bc)-)d", "", b"c-d", b"bc-d"),
        (r"a|[^\d\D]", "", b"a", b"b"),
        (r"a{,b", "", b"a{,b", b"ab"),
    ],
)
def test_perls_own_syntax_is_read_as_perl_reads_it(pattern, flags, hit, miss):
    assert (matches(pattern, hit, flags), matches(pattern, miss, flags)) == (1, 0)


@pytest.mark.parametrize(
    "pattern",
    [
        *("(a", "a)", "[a", "*a", "a{3,2}", "[z-a]", r"\2", "\\", r"\p{L}", "(?<=a*)", "(?{x})"),
        *("(?<=(?:a|bc){1,99})", r"(?<=(a|bc))\1", "(?<=a{0,200}" * 9 + ")" * 9),
        *("(" * 99 + ")" * 99, "(?:(?:(?:ab){999}){999}){999}", "(?:(?:(?:){9999}){9999}){9999}"),
    ],
)
def test_a_bad_or_boundless_pattern_is_refused(pattern):
    with pytest.raises(PatternError):
        to_pcre(parse(pattern))


def test_matching_gives_up_when_its_steps_run_out():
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


@pytest.mark.parametrize(
    "pattern",
    [r"(?=a*)b", r"a*+b", r"a{30000}", r"^(a{5000}).*?\1b", "(?:a|a)" * 20 + "b", "a" * 900 + "b"],
    ids=lambda pattern: pattern[:20],
)
def test_all_work_that_is_more_than_linear_is_counted(pattern):
    assert Matcher(to_pcre(parse(pattern))).run(b"a" * 20_000) == (0, 0)


def test_a_match_too_deep_for_the_jits_stack_is_still_found():
    matcher, text = Matcher(to_pcre(parse("^(?:a|bc)*d"))), b"abc" * 5_000 + b"d"
    assert matcher.run(text) == matcher.run(text, jit=False)
    assert matcher.run(text)[0] == 1


def test_a_pattern_that_repeats_a_large_alternation_is_not_too_large():
    letter = "(?:{})".format("|".join(f"[a-c]{number}" for number in range(50)))
    pattern = letter * 60
    assert (matches(pattern, b"b42" * 60), matches(pattern, b"b42" * 59)) == (1, 0)
