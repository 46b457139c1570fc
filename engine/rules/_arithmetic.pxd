cpdef enum Step:
    NUMBER  # push the operand
    LOAD  # push the value that the operand numbers
    STORE  # pop into it
    NOT
    NEGATE
    SELECT  # a ? b : c
    MULTIPLY  # this and the rest take two values
    DIVIDE
    ADD
    SUBTRACT
    LESS
    AT_MOST
    MORE
    AT_LEAST
    EQUAL
    UNEQUAL
    AND
    OR

cdef struct Operation:
    int step
    int operand


cdef class Arithmetic:
    cdef Operation *operations
    cdef double *numbers
    cdef Py_ssize_t length

    cdef void run(self, double *values) noexcept nogil
