"""The frequent words and their spellings, in fixed memory: the candidates for attributes.

Each bucket is a Misra-Gries summary. A word gains credit when it is seen, and a newcomer to a full
bucket takes one from each entry instead. Credit is capped, so words that fall out of use make way.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    WAYS = 4

ENTRY_BYTES = sizeof(CountedWord)


cdef inline CountedWord *bucket(Vocabulary self, uint32_t word) noexcept nogil:
    return self.entries + WAYS * (<uint64_t>word * (self.size // WAYS) >> 32)


@cython.final
cdef class Vocabulary:
    def __cinit__(self, memory):
        """Over writable bytes: zeroed, or those of an earlier one."""
        self.memory = self.held = memory
        self.size = len(self.held) // sizeof(CountedWord)
        if self.size < WAYS:
            raise ValueError("the vocabulary is too small")
        self.entries = <CountedWord *>&self.held[0]

    cdef Py_ssize_t find(self, uint32_t word) noexcept nogil:
        """The number of a word's entry, or -1."""
        cdef CountedWord *entries = bucket(self, word)
        cdef int way
        for way in range(WAYS):
            if entries[way].word == word and entries[way].credit:
                return entries + way - self.entries
        return -1

    cdef void note(self, uint32_t word, int source, const uint8_t *text, int length) noexcept nogil:
        cdef CountedWord *entry = bucket(self, word)
        cdef Py_ssize_t way, found = self.find(word)
        if found >= 0:
            self.entries[found].credit += self.entries[found].credit < 255
            return
        for way in range(WAYS):
            if not entry[way].credit:
                entry += way
                memset(entry, 0, sizeof(CountedWord))
                entry.word, entry.credit, entry.source = word, 1, source
                entry.length = min(length, SPELLING)
                memcpy(entry.text, text, entry.length)
                return
        for way in range(WAYS):
            entry[way].credit -= 1
