"""On-line learners over the sets of hashed 4-grams in a message's views.

One table serves three kinds of learner, so that one visit to a gram's slot feeds them all:

- a linear model of each view alone, and one of all the views jointly. Features are binary and
  scaled to unit length. The hinge loss takes passive-aggressive steps (Crammer et al., 2006), the
  logistic loss gradient steps;
- naive Bayes on each view, over only the grams that clearly favour one class.

A linear model leans towards whichever class it was taught last. So each lesson that changes it is
followed by a rehearsal of a few earlier hard ones, half of them from the other class.
"""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport exp, fabsf, sqrt
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from .._machine cimport prefetch

cdef enum:
    VIEWS = 3
    GRAMS = 8192  # of one message, over all its views
    THINNING = 4  # a thinned set has one gram in this many
    THIN_GRAMS = GRAMS // THINNING
    THIN_BITS = 20  # of each such gram's hash
    DIGIT_BITS = 11  # for sorting them, with their view, in two passes
    SEEN_BITS = 18  # of the filter that drops repeats; it drops about 1 new gram in 200 as well
    BLOCK = 256
    AHEAD = 24
    HALVE_AT = 40000  # lessons of one class; halving the counts then lets old mail fade

cdef double HINGE_ENOUGH = 0.8  # a margin that is not worth a step, though steps aim at 1
cdef double LARGEST_STEP = 2  # in the margin: no one lesson, which may be wrong, does more
cdef double LARGEST_REHEARSED_STEP = 1
cdef double LOGISTIC_RATE = 8, LOGISTIC_ENOUGH = 5
cdef float DOUBT = 0.025  # lessons of each class that every gram is taken to have been in
cdef float CLEAR_VOTE = 4.3  # log2 odds, about 20 to 1
cdef double SURE_VOTE = 5.77  # the mean vote that counts as evidence of 1
cdef double ABSTENTIONS = 20  # counted among the voters, so that a few votes are weak evidence


cdef struct Slot:
    float own, joint
    uint16_t lessons[2]  # of each class that held the gram


cdef struct Example:
    uint32_t ends[VIEWS + 1]  # view v holds grams[ends[v]:ends[v + 1]]
    uint32_t grams[GRAMS]


cdef struct Totals:
    uint64_t lessons[2]  # as counted in the slots
    uint64_t pooled[2]  # hard lessons ever put in each class's pool
    uint64_t random
    uint64_t spare[3]


cdef struct Margins:
    double own[VIEWS]
    double joint


cdef inline uint32_t gram_at(const uint8_t *at, uint64_t view) noexcept nogil:
    cdef uint32_t gram
    memcpy(&gram, at, 4)
    return (gram | (view + 1) << 32) * 0x9E3779B97F4A7C15ULL >> 32


cdef inline float rough_log2(float value) noexcept nogil:
    """Within 0.09, read off the float's bits, so that the loops around it vectorise."""
    cdef int32_t bits
    memcpy(&bits, &value, 4)
    return (bits - 0x3F800000) * <float>(1.0 / (1 << 23))


cdef inline float bayes_vote(float ham, float spam, float per_ham, float per_spam) noexcept nogil:
    """log2 odds of spam given a gram, drawn towards even as in Robinson's estimate."""
    cdef float doubt = DOUBT * (ham * per_ham + spam * per_spam + <float>1e-20)
    cdef float seen = ham + spam
    return rough_log2(doubt + seen * spam * per_spam) - rough_log2(doubt + seen * ham * per_ham)


cdef bint is_sound(const Example *example, uint32_t most) noexcept nogil:
    cdef int view
    for view in range(VIEWS):
        if example.ends[view] > example.ends[view + 1]:
            return False
    return example.ends[VIEWS] <= most


cdef void sort_by_digit(
    const uint32_t *keys, uint32_t *ordered, uint32_t count, int shift
) noexcept nogil:
    """One pass of a radix sort."""
    cdef uint16_t[1 << DIGIT_BITS] ends
    cdef uint32_t i, digit, total = 0
    memset(ends, 0, sizeof(ends))
    for i in range(count):
        ends[keys[i] >> shift & (1 << DIGIT_BITS) - 1] += 1
    for digit in range(1 << DIGIT_BITS):
        total += ends[digit]
        ends[digit] = total
    for i in range(count, 0, -1):
        digit = keys[i - 1] >> shift & (1 << DIGIT_BITS) - 1
        ends[digit] -= 1
        ordered[ends[digit]] = keys[i - 1]


@cython.final
@cython.no_gc
cdef class Grams:
    """The distinct 4-grams of up to three views. Text past 8 KB in all is left out."""

    cdef bytes memory
    cdef Example *example

    def __init__(self, texts):
        cdef Py_ssize_t room = min(sum(map(len, texts)), GRAMS - 1) + 1
        cdef uint64_t[1 << (SEEN_BITS - 6)] seen
        cdef uint32_t gram, bit, count = 0
        cdef const uint8_t *at
        cdef Py_ssize_t i, view
        cdef bytes text
        cdef Example *example = self.reserve(room)
        memset(seen, 0, sizeof(seen))
        for view in range(VIEWS):
            at = text = texts[view] if view < len(texts) else b""
            for i in range(min(len(text) - 3, room - 1 - count)):
                gram = example.grams[count] = gram_at(at + i, view)
                bit = gram >> (32 - SEEN_BITS)
                count += ~seen[bit >> 6] >> (bit & 63) & 1
                seen[bit >> 6] |= 1ULL << (bit & 63)
            example.ends[view + 1] = count

    cdef Example *reserve(self, Py_ssize_t room) except NULL:
        self.memory = PyBytes_FromStringAndSize(NULL, 4 * (VIEWS + 1 + room))
        self.example = <Example *><char *>self.memory
        memset(self.example.ends, 0, sizeof(self.example.ends))
        return self.example

    def thinned(self):
        """The quarter of the grams that their hashes pick, with those hashes cut to 20 bits."""
        cdef Grams thin = Grams.__new__(Grams)
        cdef Example *kept = thin.reserve(THIN_GRAMS + 1)
        cdef uint32_t view, i, gram, count = 0
        for view in range(VIEWS):
            for i in range(self.example.ends[view], self.example.ends[view + 1]):
                gram = self.example.grams[i]
                kept.grams[count] = gram >> (32 - THIN_BITS) << (32 - THIN_BITS)
                count += (gram % THINNING == 0) & (count < THIN_GRAMS)
            kept.ends[view + 1] = count
        return thin

    def encoded(self):
        """A thinned set as three big-endian bytes a gram, its view and its hash, sorted."""
        cdef uint32_t[THIN_GRAMS] keys, spare
        cdef uint8_t[3 * THIN_GRAMS] out
        cdef uint32_t view, i, count = self.example.ends[VIEWS]
        if count > THIN_GRAMS:
            raise ValueError("only a thinned set can be encoded")
        for view in range(VIEWS):
            for i in range(self.example.ends[view], self.example.ends[view + 1]):
                keys[i] = view << THIN_BITS | self.example.grams[i] >> (32 - THIN_BITS)
        sort_by_digit(keys, spare, count, 0)
        sort_by_digit(spare, keys, count, DIGIT_BITS)
        for i in range(count):
            out[3 * i], out[3 * i + 1], out[3 * i + 2] = keys[i] >> 16, keys[i] >> 8, keys[i]
        return out[:3 * count]

    @staticmethod
    def decoded(bytes encoded not None):
        """The set that `encoded` gave, or None for any other bytes."""
        cdef const uint8_t *at = encoded
        cdef uint32_t view, i, key, last = 0
        if len(encoded) % 3 or not 0 < len(encoded) <= 3 * THIN_GRAMS:
            return None
        cdef Grams thin = Grams.__new__(Grams)
        cdef Example *example = thin.reserve(len(encoded) // 3)
        for i in range(len(encoded) // 3):
            key = at[3 * i] << 16 | at[3 * i + 1] << 8 | at[3 * i + 2]
            if key < last or key >> THIN_BITS >= VIEWS:
                return None
            example.grams[i], last = key << (32 - THIN_BITS), key
            for view in range(key >> THIN_BITS, VIEWS):
                example.ends[view + 1] += 1
        return thin


@cython.final
cdef class GramKernel:
    """`memory` is zeroed, or an earlier kernel's. A quarter of it holds lessons for rehearsal.

    A `thin` kernel learns only thinned sets, and so has room for more of them.
    """

    cdef readonly object memory
    cdef Totals *head
    cdef Slot *slots
    cdef uint8_t *pools
    cdef uint64_t slot_count, pool_size, example_bytes
    cdef uint32_t most_grams
    cdef bint logistic
    cdef int rehearsals

    def __init__(self, memory, bint logistic, int rehearsals, bint thin=False):
        cdef uint8_t[::1] view = memory
        self.memory, self.logistic, self.rehearsals = memory, logistic, rehearsals
        self.most_grams = THIN_GRAMS if thin else GRAMS
        self.example_bytes = 4 * (VIEWS + 1 + self.most_grams)
        self.pool_size = min(view.shape[0] // 4 // (2 * self.example_bytes), 256)
        if not self.pool_size:
            raise ValueError("too little memory for the linear models")
        self.slot_count = (
            view.shape[0] - sizeof(Totals) - 2 * self.pool_size * self.example_bytes
        ) // sizeof(Slot)
        self.head = <Totals *>&view[0]
        self.slots = <Slot *>(self.head + 1)
        self.pools = <uint8_t *>(self.slots + self.slot_count)

    cdef inline Example *pooled(self, bint spam, uint64_t place) noexcept nogil:
        return <Example *>(self.pools + (spam * self.pool_size + place) * self.example_bytes)

    cdef inline Slot *slot(self, uint32_t gram) noexcept nogil:
        return self.slots + (gram * self.slot_count >> 32)

    cdef void measure(self, const Example *example, Margins *margins, double *bayes) noexcept nogil:
        cdef float[BLOCK] hams, spams
        cdef float per_ham = 1.0 / (self.head.lessons[0] + 1)
        cdef float per_spam = 1.0 / (self.head.lessons[1] + 1)
        cdef float own, joint = 0, vote, clear = CLEAR_VOTE
        cdef int32_t votes, voters
        cdef uint32_t view, start, i, count, total = example.ends[VIEWS]
        cdef const Slot *slot
        for view in range(VIEWS):
            own = votes = voters = 0
            start = example.ends[view]
            while start < example.ends[view + 1]:
                count = min(<uint32_t>BLOCK, example.ends[view + 1] - start)
                for i in range(count):
                    prefetch(self.slot(example.grams[min(start + i + AHEAD, total - 1)]))
                    slot = self.slot(example.grams[start + i])
                    own += slot.own
                    joint += slot.joint
                    hams[i], spams[i] = slot.lessons[0], slot.lessons[1]
                for i in range(count if bayes else 0):
                    vote = bayes_vote(hams[i], spams[i], per_ham, per_spam)
                    votes += <int32_t>(256 * vote) & -<int32_t>(fabsf(vote) >= clear)
                    voters += fabsf(vote) >= clear
                start += count
            margins.own[view] = own / sqrt(max(example.ends[view + 1] - example.ends[view], 1))
            if bayes:
                bayes[view] = votes / (256 * SURE_VOTE * (voters + ABSTENTIONS))
        margins.joint = joint / sqrt(max(total, 1))

    def read(self, Grams grams not None):
        """The joint margin, then each view's own margin, then each view's Bayes evidence."""
        cdef Margins margins
        cdef double[VIEWS] bayes
        with nogil:
            self.measure(grams.example, &margins, bayes)
        return [margins.joint] + <list>margins.own + <list>bayes

    cdef inline double shortfall(self, double margin, double cap) noexcept nogil:
        if self.logistic:
            return LOGISTIC_RATE / (1 + exp(margin)) if margin < LOGISTIC_ENOUGH else 0
        return min(1 - margin, cap) if margin < HINGE_ENOUGH else 0

    cdef bint correct(self, const Example *example, bint spam, double cap) noexcept nogil:
        """Step towards a margin of 1 in every linear model. Return whether any fell short."""
        cdef Margins margins
        cdef double sign = 1 if spam else -1
        cdef uint32_t view, i, count, total = example.ends[VIEWS]
        cdef bint changed = False
        cdef Slot *slot
        self.measure(example, &margins, NULL)
        cdef float own, joint = sign * self.shortfall(sign * margins.joint, cap) / sqrt(total)
        for view in range(VIEWS):
            count = example.ends[view + 1] - example.ends[view]
            own = sign * self.shortfall(sign * margins.own[view], cap) / sqrt(count)
            if count and (own or joint):
                changed = True
                for i in range(example.ends[view], example.ends[view + 1]):
                    slot = self.slot(example.grams[i])
                    slot.own += own
                    slot.joint += joint
        return changed

    def learn(self, Grams grams not None, bint spam):
        if not is_sound(grams.example, self.most_grams):
            raise ValueError("too many grams for a thin kernel")
        with nogil:
            self.count(grams.example, spam)
            if self.correct(grams.example, spam, LARGEST_STEP):
                self.rehearse(spam)
                self.pool(grams.example, spam)

    cdef void count(self, const Example *example, bint spam) noexcept nogil:
        cdef uint64_t i
        cdef Slot *slot
        for i in range(example.ends[VIEWS]):
            slot = self.slot(example.grams[i])
            slot.lessons[spam] += slot.lessons[spam] < 0xFFFF
        self.head.lessons[spam] += 1
        if self.head.lessons[spam] >= HALVE_AT:
            self.head.lessons[spam] //= 2
            for i in range(self.slot_count):  # rounding up in every other slot keeps the mean
                self.slots[i].lessons[spam] = (
                    self.slots[i].lessons[spam] + ((i ^ self.head.pooled[spam]) & 1)
                ) // 2

    cdef void pool(self, const Example *example, bint spam) noexcept nogil:
        memcpy(
            self.pooled(spam, self.head.pooled[spam] % self.pool_size),
            example,
            4 * (VIEWS + 1 + example.ends[VIEWS]),
        )
        self.head.pooled[spam] += 1

    cdef void rehearse(self, bint label) noexcept nogil:
        cdef const Example *example
        cdef uint64_t held
        for _ in range(self.rehearsals):
            label = not label
            held = min(self.head.pooled[label], self.pool_size)
            if held:
                self.head.random = self.head.random * 6364136223846793005ULL + 1
                example = self.pooled(label, (self.head.random >> 33) % held)
                if is_sound(example, self.most_grams):
                    self.correct(example, label, LARGEST_REHEARSED_STEP)

    def passage_scores(self, bytes text not None, int view, Py_ssize_t length):
        """For each stretch of `length` bytes, the sum of its grams' weights in the view's model."""
        cdef const uint8_t *at = text
        cdef Py_ssize_t i, start, end = len(text) - 3
        cdef float total
        cdef list scores = []
        for start in range(0, len(text), length):
            total = 0
            for i in range(start, min(start + length, end)):
                prefetch(self.slot(gram_at(at + min(i + AHEAD, end - 1), view)))
                total += self.slot(gram_at(at + i, view)).own
            scores.append(total)
        return scores

    def votes(self, bytes text not None, int view):
        """For the gram at each place: its joint and own weights, and its Bayes vote or 0."""
        cdef const Slot *slot
        cdef float vote
        cdef list found = []
        cdef Py_ssize_t i
        for i in range(len(text) - 3):
            slot = self.slot(gram_at(<const uint8_t *>text + i, view))
            vote = bayes_vote(
                slot.lessons[0], slot.lessons[1],
                1.0 / (self.head.lessons[0] + 1), 1.0 / (self.head.lessons[1] + 1),
            )
            found.append((slot.joint, slot.own, vote if fabsf(vote) >= CLEAR_VOTE else 0))
        return found
