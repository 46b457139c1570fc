from spamctl.engine.models.trees._choice import Encoder
from spamctl.engine.models.trees._vocabulary import ENTRY_BYTES, Vocabulary
from spamctl.engine.models.trees._words import find_words
from spamctl.engine.models.trees.kept import KeptLessons
from tests.support.rules import link, note


def chosen(lessons, wanted=20, entries=4096):
    vocabulary = Vocabulary(memoryview(bytearray(entries * ENTRY_BYTES)))
    kept = KeptLessons(0, 10_000, 1 << 24)
    for message, spam in lessons:
        kept.add(b"", find_words(message, vocabulary), spam)
    encoder = Encoder(0, kept.training_set().choose(vocabulary, wanted))
    return [encoder.word(n) for n in range(encoder.attributes)]


def against_plain_ham(spam):
    return chosen([(spam, True), (note(""), False)] * 5)


def spelled(number):
    return "".join(chr(97 + int(digit)) for digit in f"{number:06}")


def test_words_are_named_by_where_they_were_found():
    assert against_plain_ham(note("Gift")) == ["text:gift"]
    assert against_plain_ham(note("", Subject="Minutes of the meeting: gift")) == ["subject:gift"]
    assert against_plain_ham(note("", X_Campaign="a")) == ["field:x-campaign"]
    assert find_words(link("http://a.example", "")) != find_words(link("http://a.invalid", ""))


def test_letter_case_makes_no_difference_in_any_script():
    assert find_words(note("ÉTÉ СКИДКА Gift")) == find_words(note("été скидка gIFT"))


def test_text_without_spaces_gives_pairs_of_characters():
    lessons = [(note(f"我们{'今天明后'[n % 4]}发票{'好的了吗'[n // 4]}"), True) for n in range(8)]
    lessons += [(note(f"我们{'今天明后'[n % 4]}会"), False) for n in range(8)]
    assert chosen(lessons)[0] == "text:发票"


def test_no_date_is_a_word():
    def dated(date, text):
        hop = f"Received: from a (a [203.0.113.9]) by b; {date}"
        return note(text, hop, hop, Date=date, Subject=text, Message_ID=f"<{date[-17:-13]}.1@a>")

    old = dated("Mon, 7 Jan 2019 08:00:00 GMT", "On Monday 7 January 2019, Q1: 2019年1月7日 周一")
    new = dated("Fri, 9 Aug 2024 17:30:00 PDT", "On Friday 9 August 2024, Q3: 2024年8月9日 周五")
    assert find_words(old) == find_words(new)


def test_the_most_informative_come_first_and_copies_take_no_place():
    lessons = [(note("often twin" * (n < 15) + " seldom" * (n >= 12)), True) for n in range(20)]
    first, *rest = chosen(lessons + [(note(""), False)] * 20)
    assert first in ("text:often", "text:twin")
    assert rest == ["text:seldom"]


def test_a_frequent_word_survives_a_flood_of_rare_ones():
    def lesson(n):
        rare = " ".join(spelled(20 * n + i) for i in range(20))
        return note("gift " * (n % 2) + rare), bool(n % 2)

    assert chosen(map(lesson, range(600)), entries=256)[0] == "text:gift"


def test_a_long_run_of_one_class_does_not_push_out_the_other():
    kept = KeptLessons(8, 1_000, 4_000)
    kept.add(b"\1", b"hams", False)
    for _ in range(500):
        kept.add(b"\0", b"spam" * 10, True)
    assert b"hams" in bytes(kept.state()["ham"])
    assert kept.size < 2_100
