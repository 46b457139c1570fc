"""Prediction by partial matching (Cleary and Witten, 1984) with Howard's escape method D.

A context that has been followed `total` times by `distinct` different bytes gives a byte seen
`count` times (2 count - 1) / (2 total), and escapes to the next shorter context with
distinct / (2 total). Below order 0 all bytes are equally likely.

Strings live in one hash table for both classes. Their places follow from the text alone, so all
of them can be fetched ahead. A full bucket gives up its rarest, stalest string.
"""

cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from .._machine cimport prefetch

cdef enum:
    LONGEST = 7  # a context of order 6 and its next byte
    WAYS = 4  # entries to a bucket, which is one cache line
    AHEAD = 8  # bytes by which fetching leads
    LARGEST_TOTAL = 60000
    EPOCHS_TO_FILL = 16  # the clock ticks each time that this share of the table is written


cdef struct Counted:
    uint16_t check  # more bits of the string's hash; 0 in a free slot
    uint16_t count[2]  # by class: how often its last byte followed the others
    uint16_t total[2]  # by class: how often any byte followed it
    uint8_t distinct[2]  # by class: how many different ones
    uint8_t follower  # the byte that heads the list of those that followed it in either class
    uint8_t sibling  # the next byte in the list that it is on; its own last byte at the end
    uint8_t epoch  # when it was last learned
    uint8_t spare


cdef struct Totals:
    Counted root  # the empty string
    uint64_t written
    uint64_t spare[5]


cdef struct Copy:
    uint64_t key  # 0 in a free slot
    Counted entry


cdef struct Table:
    Counted *entries
    uint64_t buckets
    uint64_t written
    uint8_t epoch
    Copy *copies  # if set, changes go here and the model stays as it is
    uint64_t copy_mask


cdef struct Excluded:
    int count
    uint8_t bytes[256]
    uint64_t bits[4]


cdef Counted ABSENT


cdef inline uint64_t key_of(uint64_t history, int length) noexcept nogil:
    """The last `length` bytes behind a leading 1, so that no two strings share a key."""
    return history & ((1ULL << 8 * length) - 1) | 1ULL << 8 * length


cdef inline uint64_t mixed(uint64_t key) noexcept nogil:
    key *= 0x9E3779B97F4A7C15ULL
    return (key ^ key >> 32) * 0xD6E8FEB86659FD93ULL


cdef inline Counted *bucket_of(const Table *table, uint64_t hashed) noexcept nogil:
    return table.entries + WAYS * ((hashed >> 32) * table.buckets >> 32)


cdef inline Counted *stored(const Table *table, uint64_t key) noexcept nogil:
    cdef uint64_t hashed = mixed(key)
    cdef Counted *bucket = bucket_of(table, hashed)
    cdef uint16_t check = <uint16_t>(hashed >> 16) | 1
    cdef Counted *found = &ABSENT
    cdef int way
    for way in range(WAYS):
        found = bucket + way if bucket[way].check == check else found
    return found


cdef inline Copy *copy_slot(const Table *table, uint64_t key) noexcept nogil:
    cdef uint64_t slot = mixed(key) >> 32 & table.copy_mask
    while table.copies[slot].key and table.copies[slot].key != key:
        slot = (slot + 1) & table.copy_mask
    return table.copies + slot


cdef inline Counted *look_up(const Table *table, uint64_t key) noexcept nogil:
    """The string's entry, or one of zeros that must not be written."""
    cdef Copy *copy
    if table.copies:
        copy = copy_slot(table, key)
        if copy.key:
            return &copy.entry
    return stored(table, key)


cdef inline Counted *copied(Table *table, uint64_t key) noexcept nogil:
    cdef Copy *copy = copy_slot(table, key)
    if not copy.key:
        copy.key, copy.entry = key, stored(table, key)[0]
    return &copy.entry


cdef inline Counted *inserted(Table *table, uint64_t key) noexcept nogil:
    cdef Counted *entry = stored(table, key)
    cdef Counted *bucket
    cdef int way, least = 1 << 30
    if entry == &ABSENT:
        bucket = bucket_of(table, mixed(key))
        for way in range(WAYS):
            least = min(least, worth(bucket + way, table.epoch) * WAYS + way)
        entry = bucket + least % WAYS
        entry[0] = ABSENT
        entry.check = <uint16_t>(mixed(key) >> 16) | 1
        table.written += 1
    entry.epoch = table.epoch
    return entry


cdef inline int worth(const Counted *entry, uint8_t epoch) noexcept nogil:
    """0 for a free slot. Each use counts for as much as four epochs of age."""
    cdef int uses = entry.count[0] + entry.count[1] + entry.total[0] + entry.total[1]
    return (256 + 4 * min(uses, 32) - <uint8_t>(epoch - entry.epoch)) * (entry.check & 1)


cdef inline Counted *bucket_for(const Table *table, uint64_t history, int length) noexcept nogil:
    """To prefetch. That is left to callers: GCC drops a function that does nothing else."""
    return bucket_of(table, mixed(key_of(history, length)))


cdef inline bint has(const Excluded *excluded, uint8_t symbol) noexcept nogil:
    return excluded.bits[symbol >> 6] >> (symbol & 63) & 1


cdef void add_followers(
    const Table *table, uint64_t key, const Counted *context, int label, Excluded *excluded
) noexcept nogil:
    """Add each byte that has followed a context in one class. Evictions may cut the list short."""
    cdef uint8_t symbol = context.follower
    cdef const Counted *entry
    for _ in range(context.distinct[0] + context.distinct[1]):
        entry = look_up(table, key << 8 | symbol)
        if entry.count[label] and not has(excluded, symbol):
            excluded.bits[symbol >> 6] |= 1ULL << (symbol & 63)
            excluded.bytes[excluded.count] = symbol
            excluded.count += 1
        if entry == &ABSENT or entry.sibling == symbol:
            break
        symbol = entry.sibling


cdef inline void clear(Excluded *excluded) noexcept nogil:
    excluded.count = 0
    memset(excluded.bits, 0, sizeof(excluded.bits))


cdef inline double chance(
    const Table *table, uint64_t history, int order, Counted **contexts, Counted **strings,
    int label, bint exclusion,
) noexcept nogil:
    """Of the byte that ends `strings[k + 1]`, after `contexts[k]`, for k from `order` down."""
    cdef double above = 1, below = 1
    cdef int k, i, count, total, distinct, other
    cdef Excluded excluded
    clear(&excluded)
    for k in range(order, -1, -1):
        count, total = strings[k + 1].count[label], contexts[k].total[label]
        distinct = contexts[k].distinct[label]
        if exclusion and total:
            for i in range(excluded.count):
                other = look_up(table, key_of(history, k) << 8 | excluded.bytes[i]).count[label]
                total -= other
                distinct -= other > 0
        if total <= 0:
            continue
        if count:
            return above * (2 * min(count, total) - 1) / (below * 2 * total)
        above *= max(distinct, 1)
        below *= 2 * total
        if exclusion:
            add_followers(table, key_of(history, k), contexts[k], label, &excluded)
    return above / (below * max(256 - excluded.count, 1))


cdef inline void link(Counted *context, Counted *string, uint8_t symbol) noexcept nogil:
    """Put a string that is new to both classes on its context's list. Masks stand in for
    branches, which would be mispredicted half of the time."""
    cdef uint8_t new = -<uint8_t>((string.count[0] | string.count[1]) == 0)
    cdef uint8_t first = -<uint8_t>((context.total[0] | context.total[1]) == 0)
    string.sibling ^= (string.sibling ^ (symbol & first | context.follower & ~first)) & new
    context.follower ^= (context.follower ^ symbol) & new


cdef inline void count_string(Counted *context, Counted *string, int label) noexcept nogil:
    context.distinct[label] += (string.count[label] == 0) & (context.distinct[label] < 255)
    string.count[label] += string.count[label] < 0xFFFF
    context.total[label] += context.total[label] < 0xFFFF


cdef void halve(Table *table, uint64_t key, Counted *context, int label) noexcept nogil:
    cdef Excluded followers
    cdef Counted *entry
    cdef int i, total = 0
    clear(&followers)
    add_followers(table, key, context, label, &followers)
    for i in range(followers.count):
        entry = stored(table, key << 8 | followers.bytes[i])
        entry.count[label] = (entry.count[label] + 1) // 2
        total += entry.count[label]
    context.total[label] = min(max(total, context.total[label] // 2), 0xFFFF)


@cython.final
cdef class PpmKernel:
    """`memory` is zeroed, or an earlier kernel's.

    With `update_exclusion`, a byte is not counted in contexts shorter than the one that knew it.
    """

    cdef readonly object memory
    cdef Totals *head
    cdef uint64_t buckets
    cdef int order
    cdef bint exclusion, update_exclusion, adaptive

    def __init__(self, memory, int order, bint exclusion, bint update_exclusion, bint adaptive):
        cdef uint8_t[::1] view = memory
        if not 0 <= order < LONGEST or view.shape[0] < 65536:
            raise ValueError("PPM takes an order from 0 to 6 and at least 64 KB")
        self.memory, self.order, self.adaptive = memory, order, adaptive
        self.exclusion, self.update_exclusion = exclusion, update_exclusion
        self.head = <Totals *>&view[0]
        self.buckets = (view.shape[0] - sizeof(Totals)) // (WAYS * sizeof(Counted))

    @property
    def size(self):
        return min(self.head.written, self.buckets * WAYS) * sizeof(Counted)

    cdef Table table(self) noexcept nogil:
        cdef uint64_t written = self.head.written
        cdef uint8_t epoch = written * EPOCHS_TO_FILL // (self.buckets * WAYS)
        return Table(<Counted *>(self.head + 1), self.buckets, written, epoch, NULL, 0)

    def learn(self, const uint8_t[::1] text, bint spam):
        cdef Table table = self.table()
        if text.shape[0]:
            with nogil:
                self.adapt(&table, &self.head.root, &text[0], text.shape[0], spam, NULL, False)
            self.head.written = table.written

    def predict(self, const uint8_t[::1] text, double[::1] chances):
        """Fill in each byte's probability as ham, and after those as spam. Nothing is changed."""
        cdef Py_ssize_t length = text.shape[0]
        cdef Table table = self.table()
        cdef Counted root = self.head.root
        cdef uint64_t slots = 64
        if chances.shape[0] < 2 * length:
            raise ValueError("no room for the probabilities")
        if not length:
            return
        if not self.adaptive:
            with nogil:
                if self.exclusion:
                    self.read(&table, &text[0], length, &chances[0], True)
                else:
                    self.read(&table, &text[0], length, &chances[0], False)
            return
        while slots < 3 * (self.order + 1) * <uint64_t>length // 2 + 1:
            slots *= 2
        table.copies, table.copy_mask = <Copy *>calloc(slots, sizeof(Copy)), slots - 1
        if not table.copies:
            raise MemoryError
        with nogil:
            if self.exclusion:
                self.adapt(&table, &root, &text[0], length, 0, &chances[0], True)
            else:
                self.adapt(&table, &root, &text[0], length, 0, &chances[0], False)
        free(table.copies)

    cdef inline void read(
        self, const Table *table, const uint8_t *text, Py_ssize_t length, double *chances,
        bint exclusion,
    ) noexcept nogil:
        cdef Counted *rows[2][LONGEST + 1]
        cdef uint64_t history = 0, future = 0
        cdef Py_ssize_t i
        cdef int k, label, order
        rows[0][0] = rows[1][0] = &self.head.root
        for i in range(-AHEAD, length):
            future = future << 8 | text[min(i + AHEAD, length - 1)]
            for k in range(2, self.order + 2):
                prefetch(bucket_for(table, future, k))
            if i < 0:
                continue
            order = min(i, self.order)
            for k in range(1, order + 2):
                rows[i & 1][k] = stored(table, key_of(history << 8 | text[i], k))
            for label in range(2):
                chances[label * length + i] = chance(
                    table, history, order, rows[~i & 1], rows[i & 1], label, exclusion
                )
            history = history << 8 | text[i]

    cdef inline void adapt(
        self, Table *shared, Counted *root, const uint8_t *text, Py_ssize_t length, int spam,
        double *chances, bint exclusion,
    ) noexcept nogil:
        """Count the text in one class or, with `chances`, predict each byte and then count it in
        the copies of both. Callers pass constants, so that each gets a loop of its own."""
        cdef Table table = shared[0]  # a local, which no store to an entry can be taken to change
        cdef Counted *rows[2][LONGEST + 1]
        cdef Counted **contexts
        cdef Counted **strings
        cdef uint64_t history = 0, future = 0, key
        cdef Py_ssize_t i
        cdef int k, label, order, longest = self.order
        cdef bint known, update_exclusion = self.update_exclusion
        cdef uint8_t symbol
        rows[0][0] = rows[1][0] = root
        for i in range(-AHEAD, length):
            future = future << 8 | text[min(i + AHEAD, length - 1)]
            for k in range(2, longest + 2):
                prefetch(bucket_for(&table, future, k))
            if i < 0:
                continue
            order, contexts, strings, symbol = min(i, longest), rows[~i & 1], rows[i & 1], text[i]
            for k in range(order + 1):
                key = key_of(history << 8 | symbol, k + 1)
                strings[k + 1] = copied(&table, key) if chances else inserted(&table, key)
            for label in range(2 if chances else 0):
                chances[label * length + i] = chance(
                    &table, history, order, contexts, strings, label, exclusion
                )
            for k in range(order + 1 if exclusion or not chances else 0):
                link(contexts[k], strings[k + 1], symbol)
            for label in range(spam, 2 if chances else spam + 1):
                for k in range(order, -1, -1):
                    known = strings[k + 1].count[label] > 0
                    count_string(contexts[k], strings[k + 1], label)
                    if not chances and contexts[k].total[label] > LARGEST_TOTAL:
                        halve(&table, key_of(history, k), contexts[k], label)
                    if known & update_exclusion:
                        break
            history = history << 8 | symbol
        shared.written = table.written
