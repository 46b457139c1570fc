"""Run compiled rules on a message: a Hyperscan scan of each text, PCRE2 on what that could
not settle, then the measures and the metas."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memset

from ..message._bytes cimport Buffer, byte, find
from ._arithmetic cimport Arithmetic
from ._facts cimport Facts
from ._measures cimport measure
from ._pcre cimport Matcher
from ._records cimport SEPARATOR, TAG, add_paragraphs, add_records, field_values

from array import array

import hyperscan

from ._measures import MEASURES
from ._records import SHARED, tag_of, text_name
from .compiled import FieldForm

cdef enum:
    SHORT_WINDOW = 16_000  # bytes of a view in the shared text
    BODY_WINDOW = 50_000
    RAW_WINDOW = 100_000
    STEPS_PER_BYTE = 256  # that PCRE2 may spend on one rule
    STEPS_PER_MESSAGE = 20_000_000  # and on all of them

cdef int ADDR = FieldForm.ADDR


@cython.final
cdef class RuleTest:
    cdef int place, view, if_present, most
    cdef Matcher matcher


@cython.final
cdef class View:
    cdef str kind
    cdef tuple fields
    cdef int form, text
    cdef bytes tag
    cdef bint of_parts  # whether the fields are those of every MIME part
    cdef bint matched  # whether any pattern reads it
    cdef list presence  # the tests whose value depends on whether the view is there at all

    cdef int write_fields(self, Facts facts, Buffer out) except -1:
        cdef list values = None, more
        if self.of_parts:
            values = [part.field(self.fields[0]) for part in <list>facts.message.parts]
            values = [value for value in values if value]
        else:
            for name in self.fields:
                more = facts.fields.get(name)
                if more is not None:
                    values = more if values is None else values + more
        if values and self.matched:
            values = field_values(values, self.form, facts.charset)
            if len(values) > 1 and not self.of_parts:
                values = [(b"\n" if self.form >= ADDR else b"").join(values)]
            add_records(out, values, self.tag, SHORT_WINDOW)
        return values is not None and len(values) > 0

    cdef int write(self, Facts facts, Buffer out) except -1:
        """Returns whether the message has the view."""
        cdef Py_ssize_t start = out.size
        if self.fields:
            return self.write_fields(facts, out)
        self.write_texts(facts, out)
        return out.size > start

    cdef int write_texts(self, Facts facts, Buffer out) except -1:
        cdef list texts
        cdef Py_ssize_t i
        if self.tag or not self.kind.startswith("body"):
            texts = facts.view(self.kind)
            window = SHORT_WINDOW if self.tag and self.kind != "uri" else RAW_WINDOW
            return add_records(out, texts, self.tag, window)
        if self.kind == "body":
            add_paragraphs(out, facts.subject, SHORT_WINDOW, False)
        texts = facts.texts + facts.hidden
        for i in range(len(texts)):
            if out.size < BODY_WINDOW:
                html = i < len(facts.is_html) and facts.is_html[i]
                add_paragraphs(out, texts[i], BODY_WINDOW // min(len(texts), 4), html)
        return 0


@cython.final
cdef class Workspace:
    """What one scan writes to. They are pooled, so that threads need no lock."""

    cdef list texts, scratches, found
    cdef double[::1] values
    cdef Py_ssize_t[::1] spans  # where each view's records start and end in its text
    cdef object handler

    def __cinit__(self, Scanner scanner):
        self.texts = [Buffer() for _ in scanner.databases]
        self.scratches = [db and hyperscan.Scratch(db) for db in scanner.databases]
        self.values = scanner.if_absent.copy()
        self.spans = array("l", [0, 0] * (len(scanner.views) + 1))
        self.found = found = []
        self.handler = lambda test, start, end, flags, context: (<list>found).append(test)


@cython.final
cdef class Scanner:
    cdef list views, tests, databases, unfiltered, negated, pool
    cdef double[::1] if_absent
    cdef Arithmetic metas
    cdef int named, rules

    def __cinit__(self, compiled):
        cdef View view
        cdef list texts = sorted({SHARED, *map(text_name, compiled.views)})
        self.named, self.rules = len(compiled.descriptions), len(compiled.names)
        if self.named > self.rules:
            raise ValueError("the rule set is damaged")
        self.if_absent = array("d", [0]) * (self.rules + len(MEASURES))
        self.metas = Arithmetic(compiled.metas, len(self.if_absent))
        self.databases = [
            hyperscan.loadb(compiled.databases[text], hyperscan.HS_MODE_BLOCK)
            if text in compiled.databases else None
            for text in texts
        ]
        self.views, self.tests, self.unfiltered, self.negated = [], [], [], []
        for number, record in enumerate(compiled.views):
            view = View()
            view.kind, view.fields, view.form = record.kind, record.fields, record.form
            view.tag, view.text = tag_of(record, number).encode(), texts.index(text_name(record))
            view.of_parts, view.presence = record.kind == "mimeheader", []
            self.views.append(view)
        for record in compiled.tests:
            self.add_test(record)
        self.pool = [Workspace(self)]

    cdef int add_test(self, record) except -1:
        cdef RuleTest test = RuleTest()
        test.place, test.view = record.place, record.view
        test.if_present, test.most = record.if_present, record.most
        if not (0 <= test.place < self.rules and 0 <= test.view < len(self.views)):
            raise ValueError("the rule set is damaged")
        test.matcher = None if record.pcre is None else Matcher(record.pcre)
        self.if_absent[test.place] = record.if_absent
        if record.if_absent != record.if_present:
            (<View>self.views[test.view]).presence.append(test)
        (<View>self.views[test.view]).matched |= not record.if_present
        if record.negated:
            self.negated.append(test)
        if not record.filtered:
            self.unfiltered.append(len(self.tests))
        self.tests.append(test)
        return 0

    def hits(self, message):
        cdef Workspace work = self.scan(message)
        cdef bytes bits = PyBytes_FromStringAndSize(NULL, (self.named + 7) // 8)
        cdef byte *to = bits
        cdef int place
        memset(to, 0, len(bits))
        for place in range(self.named):
            to[place >> 3] |= (work.values[place] != 0) << (place & 7)
        self.pool.append(work)
        return bits

    def values(self, message):
        cdef Workspace work = self.scan(message)
        values = list(work.values)
        self.pool.append(work)
        return values

    cdef Workspace scan(self, message):
        cdef Facts facts = Facts(message)
        cdef Workspace work = self.pool.pop() if self.pool else Workspace(self)
        cdef Buffer text
        cdef RuleTest test
        cdef long steps = STEPS_PER_MESSAGE
        cdef Py_ssize_t i
        work.values[:] = self.if_absent
        self.lay_out(facts, work)
        del work.found[:]
        for i, database in enumerate(self.databases):
            text = work.texts[i]
            if database is not None and text.size:
                database.scan(text.value(), work.handler, 0, None, work.scratches[i])
        work.found.sort()  # the steps must be spent in the same order on every processor
        work.found += self.unfiltered  # last, as they run on all mail and could use up the steps
        for i in work.found:
            if 0 <= i < len(self.tests):
                test = self.tests[i]
                if test.matcher is None:
                    work.values[test.place] = 1
                else:
                    self.confirm(test, work, &steps)
        for test in self.negated:
            work.values[test.place] = not work.values[test.place]
        measure(facts, &work.values[self.rules])
        self.metas.run(&work.values[0])
        return work

    cdef int lay_out(self, Facts facts, Workspace work) except -1:
        cdef Buffer text
        cdef View view
        cdef RuleTest test
        cdef Py_ssize_t i
        for text in work.texts:
            text.size = 0
        for i, view in enumerate(self.views):
            text = work.texts[view.text]
            work.spans[2 * i] = text.size
            if view.write(facts, text):
                for test in view.presence:
                    work.values[test.place] = test.if_present
            work.spans[2 * i + 1] = text.size
        return 0

    cdef int confirm(self, RuleTest test, Workspace work, long *message_steps) except -1:
        cdef Buffer text = work.texts[(<View>self.views[test.view]).text]
        cdef const byte *at = text.data + work.spans[2 * test.view]
        cdef const byte *end = text.data + work.spans[2 * test.view + 1]
        cdef const byte *stop
        cdef long allowed = min(message_steps[0], STEPS_PER_BYTE * (end - at + 100))
        cdef long steps = allowed
        cdef int found = 0
        if at == end:
            return 0
        at += at[0] == SEPARATOR
        while at < end and found < test.most and steps > 0:
            stop = find(at, end, SEPARATOR)
            if at[0] != TAG:
                found += test.matcher.count(at, stop - at, test.most - found, &steps, True)
            at = stop + 1
        message_steps[0] -= allowed - steps
        work.values[test.place] = found
        return 0


def selected(bytes bits not None, list items):
    """The items whose bits are set or, without items, the numbers of those bits."""
    cdef const byte *at = bits
    cdef Py_ssize_t n, count = 8 * len(bits) if items is None else min(8 * len(bits), len(items))
    return tuple([
        n if items is None else items[n] for n in range(count) if at[n >> 3] >> (n & 7) & 1
    ])
