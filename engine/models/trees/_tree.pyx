"""Grow a decision tree by information gain, with χ² pruning (Russell and Norvig, section 18.3).

A tree is the bytes of its Nodes, the root first and each node before its children. A node is split
on the attribute that gains most, unless that split's χ² is below the cut-off.
"""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memset

from ._table cimport Table, has, list_bits, remainder, zeroed

cdef enum:
    LEVELS = 34  # only the smaller child is recursed into, so this covers 2³² examples

NODE_BYTES = sizeof(Node)


cdef inline double chi_square(
    double ham, double spam, double ham_with, double spam_with
) noexcept nogil:
    """Σ (observed − expected)² / expected over the 2 × 2 table, in closed form."""
    cdef double total = ham + spam, having = ham_with + spam_with
    cdef double cross = ham_with * spam - spam_with * ham
    return total * cross * cross / (ham * spam * having * (total - having))


@cython.final
cdef class Grower:
    cdef Table table
    cdef const double[::1] weights
    cdef double chi
    cdef int *order  # of the examples; each node owns a stretch of it
    cdef int *bits
    cdef Node *nodes
    cdef int size
    # For each level, the weight of ham and of spam that has each attribute, then that of it all.
    cdef double *tallies
    cdef int stride

    def __cinit__(self, Table table, const double[::1] weights, double chi):
        self.table, self.weights, self.chi = table, weights, chi
        self.stride = 2 * table.attributes + 2
        self.order = <int *>zeroed(sizeof(int) * table.size)
        self.bits = <int *>zeroed(sizeof(int) * table.attributes)
        self.nodes = <Node *>zeroed(sizeof(Node) * (2 * table.size + 1))
        self.tallies = <double *>zeroed(sizeof(double) * self.stride * LEVELS)

    def __dealloc__(self):
        free(self.order)
        free(self.bits)
        free(self.nodes)
        free(self.tallies)

    cdef void grow_all(self) noexcept nogil:
        cdef int i, count = 0
        for i in range(self.table.size):
            self.order[count] = i
            count += self.weights[i] > 0
        self.size = 1
        self.tally(self.tallies, 0, count)
        self.grow(0, 0, count, self.tallies)

    cdef void tally(self, double *tally, int start, int end) noexcept nogil:
        cdef double *column
        cdef double weight
        cdef int i, j
        memset(tally, 0, sizeof(double) * self.stride)
        for i in range(start, end):
            column, weight = tally + self.table.labels[self.order[i]], self.weights[self.order[i]]
            column[self.stride - 2] += weight
            for j in range(list_bits(self.table.row(self.order[i]), self.table.words, self.bits)):
                column[2 * self.bits[j]] += weight

    cdef Node best_split(self, const double *tally) noexcept nogil:
        """A split that gains nothing still counts, at χ² = 0: the next may gain, as in XOR."""
        cdef double ham = tally[self.stride - 2], spam = tally[self.stride - 1]
        cdef double left, least = INFINITY, chi
        cdef int attribute, best = LEAF
        for attribute in range(self.table.attributes if ham > 0 and spam > 0 else 0):
            if 0 < tally[2 * attribute] + tally[2 * attribute + 1] < ham + spam:
                left = remainder(ham, spam, tally[2 * attribute], tally[2 * attribute + 1])
                if left < least:
                    least, best = left, attribute
        if best == LEAF:
            return Node(LEAF, 0, 0)
        chi = chi_square(ham, spam, tally[2 * best], tally[2 * best + 1])
        return Node(best, self.size, chi) if chi >= self.chi else Node(LEAF, 0, 0)

    cdef int partition(self, int attribute, int start, int end) noexcept nogil:
        """Put the examples that lack an attribute first; return where the others start."""
        cdef int i, middle = start
        for i in range(start, end):
            if not has(self.table.row(self.order[i]), attribute):
                self.order[i], self.order[middle] = self.order[middle], self.order[i]
                middle += 1
        return middle

    cdef void grow(self, int number, int start, int end, double *tally) noexcept nogil:
        """Only the smaller child is counted: the larger one's tally is what that leaves."""
        cdef double *smaller = tally + self.stride
        cdef int i, middle, low, high
        cdef bint yes_is_smaller
        while True:
            self.nodes[number] = self.best_split(tally)
            if self.nodes[number].attribute == LEAF:
                return
            middle = self.partition(self.nodes[number].attribute, start, end)
            if not start < middle < end:  # only if sums of the weights are not exact
                self.nodes[number] = Node(LEAF, 0, 0)
                return
            number, self.size = self.size, self.size + 2
            yes_is_smaller = end - middle < middle - start
            if yes_is_smaller:
                low, high, end = middle, end, middle
            else:
                low, high, start = start, middle, middle
            self.tally(smaller, low, high)
            for i in range(self.stride):
                tally[i] -= smaller[i]
            self.grow(number + yes_is_smaller, low, high, smaller)
            number += not yes_is_smaller


cdef bytes cut(const Node *nodes, int size, double chi, Py_ssize_t most_leaves):
    """Breadth first, so that when leaves run short it is the deepest splits that go."""
    cdef Node *kept = <Node *>zeroed(sizeof(Node) * size)
    cdef int i = 0, count = 1, leaves = 0
    kept[0] = nodes[0]
    while i < count:
        if kept[i].attribute == LEAF or kept[i].chi < chi or count // 2 + 2 > most_leaves or (
            count + 2 > size
        ):
            kept[i] = Node(LEAF, leaves, 0)
            leaves += 1
        else:
            kept[count], kept[count + 1] = nodes[kept[i].child], nodes[kept[i].child + 1]
            kept[i].child = count
            count += 2
        i += 1
    try:
        return (<char *>kept)[:sizeof(Node) * count]
    finally:
        free(kept)


def grow(Table table not None, const double[::1] weights not None, double chi):
    """The tree of the examples that have any weight."""
    if len(weights) != table.size:
        raise ValueError("each example needs a weight")
    cdef Grower grower = Grower(table, weights, chi)
    with nogil:
        grower.grow_all()
    return cut(grower.nodes, grower.size, chi, grower.size + 1)


def prune(bytes tree not None, double chi, Py_ssize_t most_leaves):
    """The tree that a higher cut-off would have grown, and of no more leaves than this."""
    count_leaves(tree, 1 << 30)
    return cut(<const Node *><char *>tree, len(tree) // sizeof(Node), chi, most_leaves)


cdef int count_leaves(bytes tree, int attributes) except -1:
    """Raises ValueError unless every walk from the root ends at a leaf."""
    cdef const Node *nodes = <const Node *><char *>tree
    cdef int i, size = len(tree) // sizeof(Node), leaves = (size + 1) // 2
    cdef bint sound = size > 0
    for i in range(size):
        if nodes[i].attribute == LEAF:
            sound &= 0 <= nodes[i].child < leaves
        else:
            sound &= 0 <= nodes[i].attribute < attributes and i < nodes[i].child < size - 1
    if not sound:
        raise ValueError("the tree is damaged")
    return leaves
