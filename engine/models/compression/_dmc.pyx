"""Dynamic Markov compression (Cormack and Horspool, 1987) as a model of one class of text.

A state predicts the next bit from its two counts. A state that is reached often by one edge and
often by others is cloned for that edge, so the machine learns longer contexts where they recur.
It starts as the order-1 braid: a binary tree of 255 states for each preceding byte.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset

from .._machine cimport prefetch

cdef enum:
    BRAID = 65536  # state 256 * previous byte + bits of this byte so far, behind a leading 1
    LANES = 16  # stretches of text walked in step, so that their cache misses overlap
    RUN_UP = 6  # bytes by which a lane starts early, to arrive with its context
    SHORTEST_LANE = 48
    GRADES = 256

cdef float PRIOR = 0.2
cdef float LARGEST_COUNT = 65536  # halving past it keeps a float able to count


cdef struct Node:
    uint32_t next[2]  # the state after a 0 and after a 1
    float count[2]


cdef struct Copy:
    uint32_t index  # of the state that this stands in for; 0 in a free slot
    Node node


cdef struct Walk:
    Node *nodes
    uint32_t *origins  # the state that each was cloned from
    uint32_t used, capacity
    Copy *copies  # if set, changes go here and the model stays as it is
    uint32_t copy_mask, model_used
    float often, elsewhere  # the two cloning thresholds


cdef inline Node *writable(Walk *walk, uint32_t index) noexcept nogil:
    if index >= walk.used or index == 0:
        index = 1
    if not walk.copies:
        return walk.nodes + index
    cdef uint32_t slot = (index * 0x9E3779B97F4A7C15ULL >> 32) & walk.copy_mask
    while walk.copies[slot].index != index:
        if not walk.copies[slot].index:
            walk.copies[slot].index = index
            if index < walk.model_used:
                walk.copies[slot].node = walk.nodes[index]
            break
        slot = (slot + 1) & walk.copy_mask
    return &walk.copies[slot].node


cdef inline Node *step(Walk *walk, Node *node, int bit) noexcept nogil:
    """Count one bit, clone its target if that is due, and return the target."""
    cdef Node *target = writable(walk, node.next[bit])
    cdef Node *clone
    cdef float edge = node.count[bit], total = target.count[0] + target.count[1]
    cdef int b
    if edge >= walk.often and total - edge >= walk.elsewhere and walk.used < walk.capacity:
        walk.used += 1
        clone = writable(walk, walk.used - 1)
        for b in range(2):
            clone.next[b] = target.next[b]
            clone.count[b] = target.count[b] * (edge / total)
            target.count[b] -= clone.count[b]
        if not walk.copies:
            walk.origins[walk.used - 1] = node.next[bit]
        node.next[bit] = walk.used - 1
        target = clone
    node.count[bit] += 1
    if edge > LARGEST_COUNT:
        node.count[0] /= 2
        node.count[1] /= 2
    return target


cdef inline double chance(const Node *node, int bit, float floor) noexcept nogil:
    return (node.count[bit] + floor) / (node.count[0] + node.count[1] + 2 * floor)


@cython.final
cdef class DmcKernel:
    """`memory` is zeroed, or an earlier kernel's. `floor` is added to each count to predict."""

    cdef readonly object memory
    cdef Node *nodes  # node 0 is no state: its first word is the number in use
    cdef uint32_t *origins
    cdef uint32_t capacity
    cdef float often, elsewhere, floor

    def __init__(self, memory, float often, float elsewhere, float floor):
        cdef uint8_t[::1] view = memory
        self.memory = memory
        self.often, self.elsewhere, self.floor = often, elsewhere, floor
        self.capacity = min(view.shape[0] // (sizeof(Node) + sizeof(uint32_t)), 1U << 30)
        if self.capacity < BRAID + 4096:
            raise ValueError("too little memory for DMC")
        self.nodes = <Node *>&view[0]
        self.origins = <uint32_t *>(self.nodes + self.capacity)
        if not self.nodes[0].next[0]:
            self.weave()
        if not BRAID <= self.nodes[0].next[0] <= self.capacity:
            raise ValueError("the count of DMC states is damaged")

    cdef void weave(self) noexcept:
        cdef uint32_t index, bit, bits
        for index in range(1, BRAID):
            for bit in range(2):
                bits = (index & 255) << 1 | bit
                self.nodes[index].next[bit] = (
                    index & 0xFF00 | bits if bits < 256 else (bits & 255) << 8 | 1
                )
                self.nodes[index].count[bit] = PRIOR
        self.nodes[0].next[0] = BRAID

    @property
    def states(self):
        return self.nodes[0].next[0]

    @property
    def size(self):
        return self.states * (sizeof(Node) + sizeof(uint32_t))

    cdef Walk walk(self) noexcept nogil:
        cdef uint32_t used = self.nodes[0].next[0]
        return Walk(
            self.nodes, self.origins, used, self.capacity, NULL, 0, used, self.often, self.elsewhere
        )

    def learn(self, const uint8_t[::1] text):
        cdef Py_ssize_t i, length = text.shape[0]
        cdef Walk walk
        cdef Node *node
        cdef int shift
        if not length:
            return
        with nogil:
            if self.nodes[0].next[0] + min(8 * length, (self.capacity - BRAID) // 4) > (
                self.capacity
            ):
                self.merge_rare_states()
            # The walk below waits on each load in turn; this one brings its states into the cache.
            self.predict_in_lanes(&text[0], length, NULL)
            walk = self.walk()
            node = writable(&walk, 1)
            for i in range(length):
                for shift in range(7, -1, -1):
                    node = step(&walk, node, text[i] >> shift & 1)
            self.nodes[0].next[0] = walk.used

    def predict(self, const uint8_t[::1] text, double[::1] chances, bint adaptive):
        """Fill in the probability of each byte. If `adaptive`, those before it are learned first,
        in scratch space: the model is never changed."""
        if chances.shape[0] < text.shape[0]:
            raise ValueError("no room for the probabilities")
        if text.shape[0]:
            with nogil:
                if adaptive:
                    self.predict_adapting(&text[0], text.shape[0], &chances[0])
                else:
                    self.predict_in_lanes(&text[0], text.shape[0], &chances[0])

    cdef int predict_adapting(
        self, const uint8_t *text, Py_ssize_t length, double *chances
    ) except -1 nogil:
        cdef Walk walk = self.walk()
        cdef uint64_t slots = 64
        cdef Py_ssize_t i
        cdef int shift
        while slots < 24 * <uint64_t>length:  # a bit touches at most two new states
            slots *= 2
        walk.copies, walk.copy_mask = <Copy *>calloc(slots, sizeof(Copy)), slots - 1
        if not walk.copies:
            raise MemoryError
        walk.capacity = 0xFFFFFFFFU
        self.predict_in_lanes(text, length, NULL)
        cdef Node *node = writable(&walk, 1)
        for i in range(length):
            chances[i] = 1
            for shift in range(7, -1, -1):
                chances[i] *= chance(node, text[i] >> shift & 1, self.floor)
                node = step(&walk, node, text[i] >> shift & 1)
        free(walk.copies)
        return 0

    cdef void predict_in_lanes(
        self, const uint8_t *text, Py_ssize_t length, double *chances
    ) noexcept nogil:
        """Lane k predicts from byte RUN_UP + k * stride on; the first also has the bytes before."""
        cdef uint32_t[LANES] state
        cdef uint32_t[LANES] bits
        cdef double[LANES] above, below
        cdef int lane, lanes = max(1, min(LANES, length // SHORTEST_LANE))
        cdef Py_ssize_t i, at, stride = (length - RUN_UP + lanes - 1) // lanes
        cdef uint32_t index, bit, used = self.nodes[0].next[0]
        cdef const Node *nodes = self.nodes
        cdef const Node *node
        cdef float floor = self.floor
        cdef int shift
        for lane in range(lanes):
            state[lane] = 1
        for i in range(stride + RUN_UP):
            for lane in range(lanes):
                bits[lane] = text[min(lane * stride + i, length - 1)]
                above[lane] = below[lane] = 1
            for shift in range(7, -1, -1):
                for lane in range(lanes):
                    node, bit = nodes + state[lane], bits[lane] >> shift & 1
                    above[lane] *= node.count[bit] + floor
                    below[lane] *= node.count[0] + node.count[1] + 2 * floor
                    index = node.next[bit]
                    state[lane] = index = index if index < used else 1
                    prefetch(nodes + index)
            if chances:
                for lane in range(lanes if i >= RUN_UP else 1):
                    at = lane * stride + i
                    if at < length:
                        chances[at] = above[lane] / below[lane]

    cdef int merge_rare_states(self) except -1 nogil:
        """Make room by folding half of the clones back into the states that they came from.

        The newest sixth stays, having had no time to be used, and the most used of the others.
        """
        cdef uint32_t used = self.nodes[0].next[0], index, origin, kept = BRAID
        cdef uint32_t young = used - (used - BRAID) // 6, bit
        cdef uint32_t *moved = <uint32_t *>malloc(used * sizeof(uint32_t))
        cdef uint32_t[GRADES] tally
        cdef long long places = (used - BRAID) // 3
        cdef int least = GRADES - 1, rank
        if not moved:
            raise MemoryError
        memset(tally, 0, sizeof(tally))
        for index in range(BRAID, young):
            tally[grade(self.nodes + index)] += 1
        while least and places > tally[least]:
            places -= tally[least]
            least -= 1
        places = tally[least] - places  # the oldest of the borderline grade that must go
        for index in range(BRAID):
            moved[index] = index
        for index in range(BRAID, used):
            origin = moved[self.origins[index]] if self.origins[index] < index else 1
            rank = grade(self.nodes + index)
            places -= index < young and rank == least
            if index >= young or rank > least or (rank == least and places < 0):
                self.nodes[kept], self.origins[kept] = self.nodes[index], origin
                moved[index] = kept
                kept += 1
            else:
                moved[index] = origin
                for bit in range(2):
                    self.nodes[origin].count[bit] += self.nodes[index].count[bit]
        for index in range(1, kept):
            for bit in range(2):
                origin = self.nodes[index].next[bit]
                self.nodes[index].next[bit] = moved[origin] if origin < used else 1
        self.nodes[0].next[0] = kept
        free(moved)
        return 0


cdef inline int grade(const Node *node) noexcept nogil:
    cdef float quarters = 4 * (node.count[0] + node.count[1])
    return <int>quarters if 0 <= quarters < GRADES else GRADES - 1
