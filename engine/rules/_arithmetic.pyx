"""A stack machine for meta rules and conditionals. `&&` and `||` give an operand, as in Perl."""

cimport cython
from libc.stdlib cimport calloc, free

cdef enum:
    STACK = 512


cdef inline double combine(int step, double a, double b) noexcept nogil:
    if step == AND:
        return b if a else a
    elif step == OR:
        return a if a else b
    elif step == ADD:
        return a + b
    elif step == SUBTRACT:
        return a - b
    elif step == MULTIPLY:
        return a * b
    elif step == DIVIDE:
        return a / b if b else 0
    elif step == LESS:
        return a < b
    elif step == AT_MOST:
        return a <= b
    elif step == MORE:
        return a > b
    elif step == AT_LEAST:
        return a >= b
    return (a == b) == (step == EQUAL)


@cython.final
cdef class Arithmetic:
    def __cinit__(self, program, int value_count):
        """`program` has a step and an operand in turn. Raises ValueError if it is not sound."""
        cdef int i, step, taken, height = 0
        self.length = len(program) // 2
        self.operations = <Operation *>calloc(self.length + 1, sizeof(Operation))
        self.numbers = <double *>calloc(self.length + 1, sizeof(double))
        if not self.operations or not self.numbers:
            raise MemoryError
        for i in range(self.length):
            step, self.numbers[i] = int(program[2 * i]), program[2 * i + 1]
            taken = 0 if step <= LOAD else 1 if step <= NEGATE else 3 if step == SELECT else 2
            if not NUMBER <= step <= OR or not taken <= height < STACK - 1 or (
                LOAD <= step <= STORE and not 0 <= self.numbers[i] < value_count
            ):
                raise ValueError("the program is damaged")
            height += (step != STORE) - taken
            self.operations[i] = Operation(step, 0 if step == NUMBER else <int>self.numbers[i])

    def __dealloc__(self):
        free(self.operations)
        free(self.numbers)

    cdef void run(self, double *values) noexcept nogil:
        cdef double[STACK] stack
        cdef double *top = stack
        cdef Py_ssize_t i
        cdef int step
        for i in range(self.length):
            step = self.operations[i].step
            if step == LOAD:
                top += 1
                top[0] = values[self.operations[i].operand]
            elif step == NUMBER:
                top += 1
                top[0] = self.numbers[i]
            elif step == STORE:
                values[self.operations[i].operand] = top[0]
                top -= 1
            elif step == NOT:
                top[0] = not top[0]
            elif step == NEGATE:
                top[0] = -top[0]
            elif step == SELECT:
                top -= 2
                top[0] = top[1] if top[0] else top[2]
            else:
                top -= 1
                top[0] = combine(step, top[0], top[1])


def evaluate(program):
    """The value of an expression that names no rule, such as the condition of an `if`."""
    cdef double result = 0
    Arithmetic([*program, STORE, 0], 1).run(&result)
    return result
