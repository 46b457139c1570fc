# distutils: libraries = pcre2-8
# distutils: define_macros = PCRE2_CODE_UNIT_WIDTH=8
"""Match a pattern with PCRE2, for at most a given number of steps. Out of steps means no match.

PCRE2's own match limit will not do: it starts again at each place in the text, leaves out runs of
bytes, and counts differently with the JIT. So steps are counted at the callouts that pcre.py writes
into each pattern, with the optimizations that skip callouts switched off (see pcre2callout).
"""

cimport cython
from libc.stdint cimport UINT32_MAX, uint32_t

from ..message._bytes cimport byte

cdef extern from "pcre2.h" nogil:
    ctypedef struct pcre2_match_data
    ctypedef struct pcre2_match_context
    ctypedef struct pcre2_callout_block:
        uint32_t callout_number, capture_top
        size_t *offset_vector
        size_t current_position

    const uint32_t PCRE2_DOTALL, PCRE2_NO_AUTO_POSSESS, PCRE2_NO_DOTSTAR_ANCHOR
    const uint32_t PCRE2_NO_START_OPTIMIZE, PCRE2_NO_JIT, PCRE2_JIT_COMPLETE
    const uint32_t PCRE2_INFO_CAPTURECOUNT
    const int PCRE2_ERROR_CALLOUT, PCRE2_ERROR_JIT_STACKLIMIT, PCRE2_ERROR_NOMATCH

    void *pcre2_compile(const byte *, size_t, uint32_t, int *, size_t *, void *)
    int pcre2_get_error_message(int, byte *, size_t)
    int pcre2_pattern_info(void *, uint32_t, void *)
    int pcre2_jit_compile(void *, uint32_t)
    void pcre2_code_free(void *)
    pcre2_match_data *pcre2_match_data_create(uint32_t, void *)
    void pcre2_match_data_free(pcre2_match_data *)
    size_t *pcre2_get_ovector_pointer(pcre2_match_data *)
    pcre2_match_context *pcre2_match_context_create(void *)
    void pcre2_match_context_free(pcre2_match_context *)
    int pcre2_set_callout(pcre2_match_context *, int (*)(pcre2_callout_block *, void *), void *)
    int pcre2_set_match_limit(pcre2_match_context *, uint32_t)
    int pcre2_set_heap_limit(pcre2_match_context *, uint32_t)
    int pcre2_match(
        void *, const byte *, size_t, size_t, uint32_t, pcre2_match_data *, pcre2_match_context *
    )

cdef enum:
    HEAP_KB = 16 << 10
    BYTES_PER_STEP = 4
    LONG_TEXT = 1024  # on less, winning the GIL back would take longer than the search

cdef struct Budget:
    long steps  # that are left
    long position  # in the text, at the last callout
    int step_cost


cdef int charge(pcre2_callout_block *callout, void *data) noexcept nogil:
    """A callout costs its number, and the bytes that were passed since the last.

    Number 0 goes before a backreference, and costs the bytes that were captured.
    """
    cdef Budget *budget = <Budget *>data
    cdef long passed = max(0, <long>callout.current_position - budget.position)
    cdef uint32_t group
    if callout.callout_number == 0:
        for group in range(1, callout.capture_top):
            passed += callout.offset_vector[2 * group + 1] - callout.offset_vector[2 * group]
    budget.position = callout.current_position
    budget.steps -= budget.step_cost + callout.callout_number + passed // BYTES_PER_STEP
    return PCRE2_ERROR_CALLOUT if budget.steps < 0 else 0


cdef int search(
    void *code, const byte *text, size_t size, int most, Budget *budget, uint32_t options
) noexcept nogil:
    """The number of matches, or -1 if there is no memory to start with."""
    cdef pcre2_match_data *match = pcre2_match_data_create(1, NULL)
    cdef pcre2_match_context *context = pcre2_match_context_create(NULL)
    cdef Budget before
    cdef size_t at = 0
    cdef int found = -1, result
    if match and context:
        pcre2_set_callout(context, charge, budget)
        pcre2_set_match_limit(context, UINT32_MAX)
        pcre2_set_heap_limit(context, HEAP_KB)
        found = 0
    while at <= size and 0 <= found < most:
        before = budget[0]
        result = pcre2_match(code, text, size, at, options, match, context)
        if result == PCRE2_ERROR_JIT_STACKLIMIT:
            # When the stack runs out depends on the processor, so it must not decide the result.
            budget[0], options = before, PCRE2_NO_JIT
        elif result >= 0:
            span = pcre2_get_ovector_pointer(match)
            found, at = found + 1, max(span[1], span[0] + 1)
        else:
            budget.steps *= result == PCRE2_ERROR_NOMATCH
            break
    pcre2_match_context_free(context)
    pcre2_match_data_free(match)
    return found


@cython.final
cdef class Matcher:
    """A compiled pattern, which threads may share. Raises ValueError if PCRE2 refuses it."""

    def __cinit__(self, bytes pattern not None):
        cdef uint32_t groups = 0, options = (
            PCRE2_DOTALL | PCRE2_NO_AUTO_POSSESS | PCRE2_NO_DOTSTAR_ANCHOR | PCRE2_NO_START_OPTIMIZE
        )
        cdef byte[256] message
        cdef size_t offset
        cdef int error
        self.code = pcre2_compile(pattern, len(pattern), options, &error, &offset, NULL)
        if self.code == NULL:
            pcre2_get_error_message(error, message, sizeof(message))
            raise ValueError((<char *>message).decode())
        pcre2_pattern_info(self.code, PCRE2_INFO_CAPTURECOUNT, &groups)
        self.step_cost = 1 + groups // 32  # PCRE2 copies every group at each callout

    def __dealloc__(self):
        pcre2_code_free(self.code)

    cdef int count(self, const byte *text, int size, int most, long *steps, bint jit) except -1:
        """Matches that do not overlap, up to `most`. It takes what it spends off `steps`."""
        cdef Budget budget = Budget(steps[0], 0, self.step_cost)
        cdef uint32_t options = 0 if jit else PCRE2_NO_JIT
        cdef int found
        if not self.has_run:  # most never do. Where there is no JIT, PCRE2 interprets.
            self.has_run = True
            pcre2_jit_compile(self.code, PCRE2_JIT_COMPLETE)
        if size < LONG_TEXT:
            found = search(self.code, text, size, most, &budget, options)
        else:
            with nogil:
                found = search(self.code, text, size, most, &budget, options)
        if found < 0:
            raise MemoryError
        steps[0] = budget.steps
        return found

    def run(self, bytes text not None, int most=1, long steps=1_000_000, bint jit=True):
        """The number of matches, up to `most`, and the steps that are left."""
        found = self.count(text, len(text), most, &steps, jit)
        return found, steps
