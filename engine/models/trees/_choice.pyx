"""Choose the most informative words from kept lessons, and turn messages into rows of bits.

A kept lesson is a run of 32-bit numbers: its length, its serial number, its rule hits, its words.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from ._columns cimport Columns
from ._table cimport Ranked, Table, rank, remainder, zeroed
from ._vocabulary cimport SPELLING, CountedWord, Vocabulary

from ._words import SOURCES

cdef enum:
    RAREST = 3  # lessons that must have a word, and that must lack it
    ALSO_RANS = 3_500  # candidates beyond the places to fill

cdef struct KeptLesson:
    const uint32_t *hits
    const uint32_t *words
    int count, spam

cdef struct Slot:
    uint32_t word
    int attribute


@cython.final
cdef class TrainingSet:
    """The lessons from serial number `first` on, the ham before the spam."""

    cdef KeptLesson *lessons
    cdef Py_ssize_t size, spam
    cdef int rules
    cdef list held

    def __cinit__(self, ham, spam, int rules, uint32_t first):
        cdef const uint8_t[::1] kept
        cdef int label
        self.rules, self.held = rules, []
        self.lessons = <KeptLesson *>zeroed((len(ham) + len(spam)) // 8 * sizeof(KeptLesson))
        for label, kept in enumerate((ham, spam)):
            self.held.append(kept)
            if len(kept):
                self.index(<const uint32_t *>&kept[0], len(kept) // 4, label, first)

    def __dealloc__(self):
        free(self.lessons)

    cdef void index(self, const uint32_t *at, size_t size, int spam, uint32_t first) noexcept:
        cdef const uint32_t *end = at + size
        cdef uint32_t head = 2 + (self.rules + 31) // 32
        while at < end and head <= at[0] <= end - at:
            if at[1] >= first:
                self.lessons[self.size] = KeptLesson(at + 2, at + head, at[0] - head, spam)
                self.size += 1
                self.spam += spam
            at += at[0]

    def choose(self, Vocabulary vocabulary not None, int wanted):
        """The entries of so many words at most, the most informative first."""
        if wanted <= 0 or not 0 < self.spam < self.size:
            return b""
        cdef int *numbers = <int *>zeroed(vocabulary.size * (2 * sizeof(int) + sizeof(Ranked)))
        cdef Ranked *ranked = <Ranked *>(numbers + 2 * vocabulary.size)
        cdef Columns columns
        cdef int i, count
        try:
            with nogil:
                count = min(self.rank_words(vocabulary, numbers, ranked), wanted + ALSO_RANS)
            columns = Columns(self.rules + count, self.size - self.spam, self.spam)
            with nogil:
                memset(numbers, 0xFF, sizeof(int) * vocabulary.size)
                for i in range(count):
                    numbers[ranked[i].key] = self.rules + i
                self.fill(columns, vocabulary, numbers)
                count = columns.choose(self.rules, wanted)
            entries = [ranked[columns.chosen[i] - self.rules].key for i in range(self.rules, count)]
            return b"".join(
                [(<char *>&vocabulary.entries[i])[:sizeof(CountedWord)] for i in entries]
            )
        finally:
            free(numbers)

    cdef int rank_words(self, Vocabulary vocabulary, int *counts, Ranked *ranked) noexcept nogil:
        """By plain information gain. Returns how many are worth ranking."""
        cdef Py_ssize_t i, entry
        cdef int j, count = 0
        cdef double left
        for i in range(self.size):
            for j in range(self.lessons[i].count):
                entry = vocabulary.find(self.lessons[i].words[j])
                if entry >= 0:
                    counts[2 * entry + self.lessons[i].spam] += 1
        for i in range(vocabulary.size):
            if RAREST <= counts[2 * i] + counts[2 * i + 1] <= self.size - RAREST:
                left = remainder(self.size - self.spam, self.spam, counts[2 * i], counts[2 * i + 1])
                ranked[count] = Ranked(left, i)
                count += 1
        rank(ranked, count)
        return count

    cdef void fill(self, Columns columns, Vocabulary vocabulary, int *column_of) noexcept nogil:
        cdef Py_ssize_t i, entry
        cdef int j
        for i in range(self.size):
            for j in range(self.rules):
                if self.lessons[i].hits[j >> 5] >> (j & 31) & 1:
                    columns.set(j, i)
            for j in range(self.lessons[i].count):
                entry = vocabulary.find(self.lessons[i].words[j])
                if entry >= 0 and column_of[entry] >= 0:
                    columns.set(column_of[entry], i)

    def table(self, Encoder encoder not None):
        cdef Table table = Table(self.size, encoder.attributes)
        cdef KeptLesson *lesson
        cdef Py_ssize_t i
        if encoder.rules != self.rules:
            raise ValueError("the encoder is for other rules")
        with nogil:
            for i in range(self.size):
                lesson = self.lessons + i
                encoder.write(table.row(i), lesson.hits, lesson.words, lesson.count)
                table.labels[i] = lesson.spam
        return table


@cython.final
cdef class Encoder:
    """The attributes in force: so many rules, then the words of the `chosen` entries."""

    cdef readonly bytes chosen
    cdef readonly int attributes, rules
    cdef Slot *slots
    cdef uint32_t mask

    def __cinit__(self, int rules, bytes chosen not None):
        cdef const CountedWord *entries = <const CountedWord *><char *>chosen
        cdef int i, words = len(chosen) // sizeof(CountedWord)
        self.chosen, self.rules, self.attributes = chosen, rules, rules + words
        self.mask = (8 << int(words).bit_length()) - 1
        self.slots = <Slot *>zeroed((self.mask + 1) * sizeof(Slot))
        for i in range(words):
            self.slot_of(entries[i].word)[0] = Slot(entries[i].word, rules + i)

    def __dealloc__(self):
        free(self.slots)

    cdef inline Slot *slot_of(self, uint32_t word) noexcept nogil:
        cdef uint32_t slot = word & self.mask
        while self.slots[slot].word and self.slots[slot].word != word:
            slot = (slot + 1) & self.mask
        return self.slots + slot

    cdef void write(
        self, uint64_t *row, const void *hits, const uint32_t *words, int count
    ) noexcept nogil:
        cdef const Slot *slot
        cdef int i
        memcpy(row, hits, (self.rules + 7) // 8)
        if self.rules & 63:
            row[self.rules >> 6] &= (1ULL << (self.rules & 63)) - 1
        for i in range(count):
            slot = self.slot_of(words[i])
            if slot.word:
                row[slot.attribute >> 6] |= 1ULL << (slot.attribute & 63)

    def row(self, bytes hits not None, bytes words not None):
        cdef bytes row = PyBytes_FromStringAndSize(NULL, (self.attributes + 63) // 64 * 8)
        if len(hits) != (self.rules + 7) // 8:
            raise ValueError("the hits are of other rules")
        memset(<char *>row, 0, len(row))
        cdef const uint32_t *hashes = <uint32_t *><char *>words
        self.write(<uint64_t *><char *>row, <char *>hits, hashes, len(words) // 4)
        return row

    def word(self, int attribute):
        """The name of a learned attribute, such as `subject:free`."""
        if not self.rules <= attribute < self.attributes:
            raise IndexError(attribute)
        cdef const CountedWord *entries = <const CountedWord *><char *>self.chosen
        cdef const CountedWord *entry = entries + (attribute - self.rules)
        text = (<char *>entry.text)[:min(entry.length, SPELLING)].decode("utf-8", "ignore")
        return f"{SOURCES[entry.source % len(SOURCES)]}:{text.lower()}"
