"""Binary word features: which runs of letters and digits a text holds."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport uint32_t
from libc.string cimport memset

# Bytes from 128 up count as letters, so that words in any script stay whole.
WORD_BYTES = bytes([code for code in range(256) if code >= 128 or bytes([code]).isalnum()])

cdef enum:
    MOST_WORDS = 1 << 15  # distinct ones in a text; any after them are passed over

cdef bint in_word[256]
for code in range(256):
    in_word[code] = code in WORD_BYTES


def word_ids(bytes text not None):
    """Each distinct word's 32-bit FNV-1a hash, never 0, in order of first appearance."""
    cdef const unsigned char *at = text
    cdef const unsigned char *end = at + len(text)
    cdef Py_ssize_t most = min(len(text) // 2 + 1, MOST_WORDS), count = 0
    cdef uint32_t word, slot, slots = 2
    while slots < 2 * most:
        slots *= 2
    cdef bytes room = PyBytes_FromStringAndSize(NULL, 4 * (slots + most))
    cdef uint32_t *seen = <uint32_t *><char *>room
    cdef uint32_t *found = seen + slots
    with nogil:
        memset(seen, 0, 4 * slots)
        while at < end and count < most:
            if not in_word[at[0]]:
                at += 1
                continue
            word = 2166136261U
            while at < end and in_word[at[0]]:
                word = (word ^ at[0]) * 16777619U
                at += 1
            word += word == 0
            slot = (word ^ word >> 16) & (slots - 1)
            while seen[slot] and seen[slot] != word:
                slot = (slot + 1) & (slots - 1)
            if not seen[slot]:
                seen[slot] = found[count] = word
                count += 1
    return (<char *>found)[:4 * count]
