from libc.stdint cimport uint64_t

from ._table cimport has

cdef enum:
    LEAF = -1

cdef struct Node:
    int attribute  # that it asks, or LEAF
    int child  # where "no" leads, with "yes" the node after it; or the number of a leaf
    double chi  # of its split


cdef inline int leaf_of(const Node *nodes, const uint64_t *row) noexcept nogil:
    cdef const Node *node = nodes
    while node.attribute != LEAF:
        node = nodes + node.child + has(row, node.attribute)
    return node.child


cdef int count_leaves(bytes tree, int attributes) except -1
