"""Match what an automaton cannot, by backtracking that stops after a given number of steps.

Steps, not seconds, so that every server gives the same answer. Out of steps means no match.
"""

cimport cython
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from ..message._bytes cimport byte, is_digit, is_letter

cdef enum:
    TRAIL = 1 << 16
    FAILED = -1
    LONG_TEXT = 1024  # on less, winning the GIL back would take longer than the search

cdef enum:
    START, LINE_START, END, LAST_LINE_END, LINE_END, WORD_EDGE, NO_WORD_EDGE

cdef struct Retry:
    int pc  # where to go on; or -1 - slot, to put `position` back in a slot
    int position
    int lowest  # the positions down to this one are to be tried too

cdef struct Search:
    const Instruction *code
    const byte *sets
    const byte *text
    int size
    int *slots
    Retry *trail
    long steps


cdef inline bint is_word(const Search *s, int at) noexcept nogil:
    return 0 <= at < s.size and (
        is_letter(s.text[at]) or is_digit(s.text[at]) or s.text[at] == c"_"
    )


cdef inline bint holds(const Search *s, int anchor, int at) noexcept nogil:
    if anchor == START:
        return at == 0
    if anchor == LINE_START:
        return at == 0 or (s.text[at - 1] == 10 and at < s.size)
    if anchor == END:
        return at == s.size
    if anchor == LAST_LINE_END:
        return at == s.size or (at == s.size - 1 and s.text[at] == 10)
    if anchor == LINE_END:
        return at == s.size or s.text[at] == 10
    return (is_word(s, at - 1) != is_word(s, at)) == (anchor == WORD_EDGE)


cdef inline int again(Search *s, const Instruction *now, int at) noexcept nogil:
    cdef int i, start = s.slots[now.a], length = s.slots[now.a + 1] - start
    cdef byte c
    if start < 0 or not 0 <= length <= s.size - at:
        return FAILED
    for i in range(length):
        s.steps -= 1
        c = s.text[start + i]
        if c != s.text[at + i] and not (now.b and is_letter(c) and c ^ 32 == s.text[at + i]):
            return FAILED
    return at + length


cdef bint looks(Search *s, int pc, int at, int top) noexcept nogil:
    cdef const Instruction *now = s.code + pc
    cdef int width
    if now.op == AHEAD or now.op == NOT_AHEAD:
        return (run(s, pc + 1, at, top, FAILED) != FAILED) == (now.op == AHEAD)
    for width in range(now.b, min(now.c, at) + 1):
        if run(s, pc + 1, at - width, top, at) != FAILED:
            return now.op == BEHIND
    return now.op == NOT_BEHIND


cdef int run(Search *s, int pc, int at, int bottom, int goal) noexcept nogil:
    """Where a match from `at` ends, which must be `goal` if one is given; or FAILED."""
    cdef const Instruction *now
    cdef const byte *members
    cdef Retry *retry
    cdef int top = bottom, start, stop
    while True:
        s.steps -= 1
        if s.steps < 0 or top >= TRAIL:
            s.steps = -1
            return FAILED
        now = s.code + pc
        pc += 1
        if now.op == RUN:
            members, start, stop = s.sets + 32 * now.a, at, at + min(now.c, s.size - at)
            while at < stop and members[s.text[at] >> 3] >> (s.text[at] & 7) & 1:
                at += 1
            s.steps -= (at - start) >> 2
            if at < start + now.b:
                at = FAILED
            elif at > start + now.b:
                s.trail[top] = Retry(pc, at - 1, start + now.b)
                top += 1
        elif now.op == FORK:
            s.trail[top] = Retry(now.b, at, at)
            pc, top = now.a, top + 1
        elif now.op == JUMP:
            pc = now.a
        elif now.op == ANCHOR:
            at = at if holds(s, now.a, at) else FAILED
        elif now.op == SAVE:
            s.trail[top] = Retry(-1 - now.a, s.slots[now.a], 0)
            s.slots[now.a], top = at, top + 1
        elif now.op == LOOP:
            pc = pc if s.slots[now.b] == at else now.a
        elif now.op == AGAIN:
            at = again(s, now, at)
        elif now.op == ATOMIC:
            at, pc = run(s, pc, at, top, FAILED), now.a
        elif now.op != DONE:
            at, pc = at if looks(s, pc - 1, at, top) else FAILED, now.a
        elif goal == FAILED or goal == at:
            return at
        else:
            at = FAILED

        while at == FAILED:
            if top == bottom:
                return FAILED
            retry = s.trail + top - 1
            if retry.pc < 0:
                s.slots[-1 - retry.pc], top = retry.position, top - 1
            else:
                pc, at = retry.pc, retry.position
                retry.position -= 1
                top -= retry.position < retry.lowest


cdef int search(Search *s, int most) noexcept nogil:
    cdef int found = 0, at = 0, end
    while at <= s.size and found < most and s.steps > 0:
        end = run(s, 0, at, 0, FAILED)
        found += end != FAILED
        at = max(end, at + 1)
    return found


cdef bint is_sound(const Instruction *code, int length, int sets, int slots) noexcept:
    cdef const Instruction *now
    cdef int pc, limit
    for pc in range(length):
        now = code + pc
        limit = length
        if now.op == RUN or now.op == ANCHOR:
            limit = sets if now.op == RUN else NO_WORD_EDGE + 1
        elif now.op == SAVE or now.op == AGAIN:
            limit = slots - (now.op == AGAIN)
        if not (DONE <= now.op <= NOT_BEHIND and 0 <= now.a < limit and now.b >= 0 <= now.c):
            return False
        if (now.op == FORK and now.b >= length) or (now.op == LOOP and now.b >= slots):
            return False
    return length > 0 and code[length - 1].op == DONE


@cython.final
cdef class Backtracker:
    def __cinit__(self, bytes code not None, bytes sets not None, int slots):
        cdef int length = len(code) // sizeof(Instruction)
        if slots < 0 or not is_sound(<Instruction *><char *>code, length, len(sets) // 32, slots):
            raise ValueError("the program is damaged")
        self.code, self.sets, self.slots = code, sets, slots

    cdef int count(self, const byte *text, int size, int most, long *steps) noexcept:
        """Matches that do not overlap, up to `most`. It takes what it spends off `steps`."""
        cdef Search s = Search(
            <Instruction *><char *>self.code, <byte *><char *>self.sets, text, size,
            <int *>malloc(sizeof(int) * (self.slots + 1)), <Retry *>malloc(sizeof(Retry) * TRAIL),
            steps[0],
        )
        cdef int found = 0
        if s.slots and s.trail:
            memset(s.slots, 0xFF, sizeof(int) * self.slots)
            if size < LONG_TEXT:
                found = search(&s, most)
            else:
                with nogil:
                    found = search(&s, most)
        free(s.slots)
        free(s.trail)
        steps[0] = max(s.steps, 0)
        return found

    def matches(self, bytes text not None, int most=1, long steps=1_000_000):
        """How many times the pattern matches, up to `most`."""
        return self.count(text, len(text), most, &steps)
