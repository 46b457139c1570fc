"""The different words of a message, as 32-bit hashes.

A word is a run of letters, in any letter case, or two characters of a script that has no spaces.
Nothing that tells the date is a word: not a run with a digit in it, nor the name of a month, day
or time zone. Old ham beside recent spam would otherwise teach that new mail is spam.
"""

from cpython.unicode cimport Py_UNICODE_ISALPHA, Py_UNICODE_TOLOWER
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from ...message._domains cimport host_of
from ._vocabulary cimport Vocabulary

from ...message._fields import decode_words

cdef enum:
    FIELD_WORDS = 100  # at most, from the header and the links
    ALL_WORDS = 320
    FIELD_BYTES = 200
    TEXT_BYTES = 4_000
    LINKS = 10
    SLOTS = 2_048

cdef enum:
    TEXT, FIELD_NAME, LINK

cdef enum:
    OTHER = 0  # what `fold` gives for characters that are not letters
    DIGIT = 1

SOURCES = (
    "text", "field", "link", "subject", "from", "to", "reply-to", "sender", "message-id", "list-id",
    "content-type", "content-transfer-encoding", "x-mailer", "user-agent", "received",
)
cdef dict FIELD_SOURCES = {name.encode(): n for n, name in enumerate(SOURCES) if n > LINK}

DATE_WORDS = """
    jan feb mar apr may jun jul aug sep sept oct nov dec january february march april june july
    august september october november december mon tue tues wed thu thur thurs fri sat sun monday
    tuesday wednesday thursday friday saturday sunday
    gmt utc bst ist cet cest eet eest est edt cst cdt mst mdt pst pdt
    januar februar märz mai juni juli oktober okt dezember dez januari februari maart augustus
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    января февраля марта апреля мая июня июля августа сентября октября ноября декабря
""".split()

cdef uint8_t[128] FOLDED
cdef uint32_t[SLOTS] DATES  # a set of hashes, as `slot_of` reads one

cdef struct Found:
    uint32_t[ALL_WORDS] words
    uint32_t[SLOTS] seen
    int count, limit


cdef inline uint32_t extend(uint32_t word, uint32_t letter) noexcept nogil:
    return (word ^ letter) * 0x01000193U + 0x811C9DC5U


cdef inline uint32_t finish(uint32_t word, int source) noexcept nogil:
    """Well mixed, and never 0."""
    return <uint32_t>((word + (<uint64_t>source << 29)) * 0x9E3779B97F4A7C15ULL >> 32) or 1


cdef inline uint32_t *slot_of(uint32_t *slots, uint32_t word) noexcept nogil:
    cdef uint32_t slot = word % SLOTS
    while slots[slot] and slots[slot] != word:
        slot = (slot + 1) % SLOTS
    return slots + slot


cdef fill_tables():
    cdef uint32_t word
    for code in range(128):
        FOLDED[code] = code | 32 if chr(code).isalpha() else DIGIT if chr(code).isdigit() else OTHER
    for name in DATE_WORDS:
        word = 0
        for letter in name:
            word = extend(word, ord(letter))
        slot_of(DATES, finish(word, TEXT))[0] = finish(word, TEXT)


fill_tables()


cdef inline bint is_unspaced(uint32_t code) noexcept nogil:
    """Thai, kana, Han or Hangul."""
    return 0x0E00 <= code < 0x0E80 or 0x3040 <= code < 0xA000 or 0xAC00 <= code < 0xD7A4


cdef inline uint32_t fold_wide(const uint8_t *at, const uint8_t *end, int *width) noexcept:
    cdef uint32_t code
    cdef int i
    width[0] = min(1 + (at[0] >= 0xC0) + (at[0] >= 0xE0) + (at[0] >= 0xF0), end - at)
    code = at[0] & (0x7F >> width[0])
    for i in range(1, width[0]):
        code = code << 6 | at[i] & 0x3F
    if code < 0xC0 or code > 0x10FFFF or <Py_UCS4>code in "年月日周週曜期〇년월일":
        return OTHER
    if is_unspaced(code) or 0x900 <= code < 0xE00:  # the vowel signs of India are not "letters"
        return code
    return Py_UNICODE_TOLOWER(code) if Py_UNICODE_ISALPHA(code) else OTHER


cdef inline void add(
    Found *found, Vocabulary vocabulary, uint32_t word, int source,
    const uint8_t *start, const uint8_t *end,
) noexcept:
    cdef uint32_t mixed = finish(word, source)
    cdef uint32_t *slot = slot_of(found.seen, mixed)
    if slot[0] or found.count >= found.limit or slot_of(DATES, finish(word, TEXT))[0]:
        return
    slot[0] = found.words[found.count] = mixed
    found.count += 1
    if vocabulary is not None:
        vocabulary.note(mixed, source, start, end - start)


cdef void split(Found *found, Vocabulary vocabulary, bytes text, int source, int most) noexcept:
    cdef const uint8_t *at = text
    cdef const uint8_t *end = at + min(len(text), most)
    cdef const uint8_t *start
    cdef uint32_t word, letter, previous = 0
    cdef int width
    cdef bint numeric
    while at < end and found.count < found.limit:
        start, word, numeric, letter = at, 0, False, OTHER
        while at < end:
            width = 1
            letter = FOLDED[at[0]] if at[0] < 128 else fold_wide(at, end, &width)
            if letter == OTHER or (width == 3 and is_unspaced(letter)):
                break
            numeric |= letter == DIGIT
            word = extend(word, letter)
            at += width
        if at - start > 1 and not numeric and (at < end or len(text) <= most):
            add(found, vocabulary, word, source, start, at)
        if at < end and letter != OTHER:
            if previous and at == start:
                add(found, vocabulary, extend(extend(0, previous), letter), source, at - 3, at + 3)
            previous = letter
        else:
            previous = 0
        at += width


cdef void add_name(Found *found, Vocabulary vocabulary, bytes name) noexcept:
    cdef const uint8_t *text = name
    cdef uint32_t word = 0
    cdef Py_ssize_t i
    for i in range(len(name)):
        word = extend(word, text[i])
    add(found, vocabulary, word, FIELD_NAME, text, text + len(name))


def find_words(message, Vocabulary vocabulary=None):
    """Four bytes each. They are also noted in the vocabulary, if one is given."""
    cdef Found found
    cdef bytes name, value
    cdef list hops = []
    memset(found.seen, 0, sizeof(found.seen))
    found.count, found.limit = 0, FIELD_WORDS
    charset = message.charset
    for name, value in <list>message.fields:
        name = name.lower()
        add_name(&found, vocabulary, name)
        source = FIELD_SOURCES.get(name)
        if name == b"received":
            hops.append(value)
        elif source is not None:
            split(&found, vocabulary, decode_words(value, charset), source, FIELD_BYTES)
    for link in (<list>message.links)[:LINKS]:
        split(&found, vocabulary, host_of(link[0]), LINK, FIELD_BYTES)
    for value in hops:
        split(&found, vocabulary, value.partition(b";")[0], FIELD_SOURCES[b"received"], FIELD_BYTES)
    found.limit = ALL_WORDS
    split(&found, vocabulary, message.text, TEXT, TEXT_BYTES)
    return (<char *>found.words)[:4 * found.count]
