"""A tree with Bernoulli naive Bayes at its leaves: alone at the root it is naive Bayes, and with
no attributes at the leaves it is the plain tree.

A leaf's ln odds are ln((spam + e) / (ham + e)), plus for each attribute that is not on its path
ln(P(value | spam) / P(value | ham)), where

    P(yes | class) = (count + smoothing + shrinkage × root's P) / (n + 2 smoothing + shrinkage).

The sum is kept as a bias and a weight for each attribute that is set: scoring takes no logarithm.
"""

cimport cython
from libc.math cimport log
from libc.stdint cimport uint8_t, uint64_t
from libc.stdlib cimport free

from ._table cimport Ranked, Table, has, lowest_bit, rank, remainder, zeroed
from ._tree cimport LEAF, Node, count_leaves, leaf_of

cdef struct Settings:
    bint bayes
    double smoothing
    double leaf_smoothing  # e
    double shrinkage
    double leaf_lessons  # a leaf uses Bayes only with more than this of each class
    int leaf_attributes  # the most that a leaf uses; 0 for all

cdef struct Leaf:
    double[2] lessons  # the weight of ham and of spam
    double bias

cdef struct Cell:  # of one leaf and one attribute
    float[2] lessons  # that have it; the first is UNUSED if the leaf ignores it
    float weight

cdef float UNUSED = -1


def leaf_bytes(int attributes, bint bayes):
    """The memory that each leaf adds, with its nodes."""
    return 2 * sizeof(Node) + sizeof(Leaf) + bayes * attributes * sizeof(Cell)


@cython.final
cdef class Classifier:
    """Its memory holds the Leaves, the root's probabilities, then each leaf's Cells."""

    cdef readonly bytes tree
    cdef readonly object memory
    cdef uint8_t[::1] held
    cdef Settings settings
    cdef int attributes, width, size
    cdef const Node *nodes
    cdef Leaf *leaves
    cdef double *root
    cdef Cell *cells

    def __cinit__(self, bytes tree not None, int attributes, dict settings, memory=None):
        """With no lessons yet, or over the `memory` of an earlier one."""
        self.tree, self.attributes, self.settings = tree, attributes, settings
        self.nodes, self.size = <const Node *><char *>tree, count_leaves(tree, attributes)
        self.width = attributes if self.settings.bayes else 0
        cdef Py_ssize_t size = self.size * (sizeof(Leaf) + self.width * sizeof(Cell))
        size += 2 * self.width * sizeof(double)
        self.memory = self.held = memoryview(bytearray(size)) if memory is None else memory
        if len(self.held) != size:
            raise ValueError("the leaves do not fit the tree")
        self.leaves = <Leaf *>&self.held[0]
        self.root = <double *>(self.leaves + self.size)
        self.cells = <Cell *>(self.root + 2 * self.width)

    cdef inline Cell *cells_of(self, Py_ssize_t leaf) noexcept nogil:
        return self.cells + leaf * self.width

    cdef int count(self, const uint64_t *row, int spam, double weight) noexcept nogil:
        cdef int word, leaf = leaf_of(self.nodes, row)
        cdef Cell *cell
        cdef uint64_t bits
        self.leaves[leaf].lessons[spam] += weight
        for word in range((self.width + 63) // 64):
            bits = row[word]
            while bits:
                cell = self.cells_of(leaf) + 64 * word + lowest_bit(bits)
                cell.lessons[spam] += weight * (cell.lessons[0] != UNUSED)
                bits &= bits - 1
        return leaf

    cdef double log_odds(self, const uint64_t *row) noexcept nogil:
        cdef int word, leaf = leaf_of(self.nodes, row)
        cdef const Cell *cells = self.cells_of(leaf)
        cdef double total = self.leaves[leaf].bias
        cdef uint64_t bits
        for word in range((self.width + 63) // 64):
            bits = row[word]
            while bits:
                total += cells[64 * word + lowest_bit(bits)].weight
                bits &= bits - 1
        return total

    cdef void weigh(self, int number) noexcept nogil:
        """Bring a leaf's bias and weights up to date with its counts."""
        cdef const Settings *s = &self.settings
        cdef Leaf *leaf = self.leaves + number
        cdef Cell *cells = self.cells_of(number)
        cdef double ham = leaf.lessons[0], spam = leaf.lessons[1]
        cdef double shrinkage = s.shrinkage if self.size > 1 else 0, absent = 1
        cdef bint bayes = min(ham, spam) > (s.leaf_lessons if self.size > 1 else 0)
        cdef double[2] yes, no
        cdef double having
        cdef int a, c
        leaf.bias = log((spam + s.leaf_smoothing) / (ham + s.leaf_smoothing))
        for a in range(self.width if bayes else 0):
            if cells[a].lessons[0] == UNUSED:
                continue
            for c in range(2):
                having = min(<double>cells[a].lessons[c], leaf.lessons[c])
                yes[c] = having + s.smoothing + shrinkage * self.root[2 * a + c]
                no[c] = leaf.lessons[c] - having + s.smoothing
                no[c] += shrinkage * (1 - self.root[2 * a + c])
            cells[a].weight = log(yes[1] * no[0] / (yes[0] * no[1]))
            absent *= no[1] * (yes[0] + no[0]) / (no[0] * (yes[1] + no[1]))
            if not 1e-100 < absent < 1e100:
                leaf.bias, absent = leaf.bias + log(absent), 1
        leaf.bias += log(absent)

    cdef void note_root(self) noexcept nogil:
        cdef double total, smoothing = self.settings.smoothing
        cdef int leaf, a, c
        for c in range(2):
            total = 2 * smoothing
            for leaf in range(self.size):
                total += self.leaves[leaf].lessons[c]
                for a in range(self.width):
                    self.root[2 * a + c] += self.cells_of(leaf)[a].lessons[c]
            for a in range(self.width):
                self.root[2 * a + c] = (self.root[2 * a + c] + smoothing) / total

    cdef void drop_paths(self, int *parents) noexcept nogil:
        cdef int i, above
        for i in range(2 * self.size - 1):
            if self.nodes[i].attribute != LEAF:
                parents[self.nodes[i].child] = parents[self.nodes[i].child + 1] = i
                continue
            above = i
            while above:
                above = parents[above]
                self.cells_of(self.nodes[i].child)[self.nodes[above].attribute].lessons[0] = UNUSED

    cdef void drop_weakest(self, int number, Ranked *ranked) noexcept nogil:
        """Leave a leaf only the attributes that gain most among its own lessons."""
        cdef const double *lessons = self.leaves[number].lessons
        cdef Cell *cells = self.cells_of(number)
        cdef int a, count = 0
        for a in range(self.width if lessons[0] > 0 < lessons[1] else 0):
            if cells[a].lessons[0] != UNUSED:
                ranked[count] = Ranked(
                    remainder(lessons[0], lessons[1], cells[a].lessons[0], cells[a].lessons[1]), a
                )
                count += 1
        rank(ranked, count)
        for a in range(self.settings.leaf_attributes, count):
            cells[ranked[a].key].lessons[0] = UNUSED

    cdef int check(self, Table table, Py_ssize_t size) except -1:
        if table.attributes != self.attributes or size != table.size:
            raise ValueError("the table does not fit the classifier")
        return 0

    cdef const uint64_t *checked(self, bytes row) except NULL:
        cdef const uint64_t *bits = <const uint64_t *><char *>row
        cdef int last = self.attributes >> 6
        if len(row) != (self.attributes + 63) // 64 * 8 or (
            self.attributes & 63 and bits[last] >> (self.attributes & 63)
        ):
            raise ValueError("the row does not fit the classifier")
        return bits

    def fit(self, Table table not None, const double[::1] weights not None):
        """Give a new classifier its training set. Returns itself."""
        self.check(table, len(weights))
        cdef void *scratch = zeroed(max(sizeof(Ranked) * self.width, 2 * sizeof(int) * self.size))
        cdef Py_ssize_t i
        with nogil:
            for i in range(table.size):
                if weights[i] > 0:
                    self.count(table.row(i), table.labels[i], weights[i])
            if self.width:
                self.note_root()
                self.drop_paths(<int *>scratch)
            for i in range(self.size):
                if self.settings.leaf_attributes:
                    self.drop_weakest(i, <Ranked *>scratch)
                self.weigh(i)
        free(scratch)
        return self

    def learn(self, bytes row not None, bint spam, double weight):
        self.weigh(self.count(self.checked(row), spam, weight))

    def score(self, bytes row not None):
        """The ln odds of spam."""
        return self.log_odds(self.checked(row))

    def score_all(self, Table table not None, const double[::1] wanted not None, double[::1] out):
        """Write the ln odds of each example whose `wanted` is not 0."""
        cdef Py_ssize_t i
        self.check(table, len(wanted))
        self.check(table, len(out))
        with nogil:
            for i in range(table.size):
                if wanted[i]:
                    out[i] = self.log_odds(table.row(i))

    def path(self, bytes row not None):
        """Each attribute that the tree asks of a row, and the answer."""
        cdef const uint64_t *bits = self.checked(row)
        cdef const Node *node = self.nodes
        asked = []
        while node.attribute != LEAF:
            asked.append((node.attribute, has(bits, node.attribute)))
            node = self.nodes + node.child + has(bits, node.attribute)
        return asked

    def evidence(self, bytes row not None):
        """Each attribute of a row that counts at its leaf, and the ln odds that having it adds."""
        cdef const uint64_t *bits = self.checked(row)
        cdef const Cell *cells = self.cells_of(leaf_of(self.nodes, bits))
        return [(a, cells[a].weight) for a in range(self.width) if has(bits, a) and cells[a].weight]

    def lessons(self):
        """The weight of all the ham and of all the spam that it has counted."""
        cdef double ham = 0, spam = 0
        cdef int i
        for i in range(self.size):
            ham, spam = ham + self.leaves[i].lessons[0], spam + self.leaves[i].lessons[1]
        return ham, spam
