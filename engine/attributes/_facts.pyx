"""What both the patterns and the measures need of a message, gathered once."""

cimport cython

from ..message._bytes cimport byte, find, is_digit, is_letter, starts

from ..message._fields import decode_words
from .relays import relays

cdef enum:
    LINKS = 200
    MAIL_LINKS = 20
    MAIL_WINDOW = 50_000


cdef inline bint in_address(byte c) noexcept:
    return is_letter(c) or is_digit(c) or c in b".-_+"


cdef list mail_links(list texts):
    """A `mailto:` link for each address written out, as mail clients make one."""
    cdef list links = []
    cdef bytes text
    cdef const byte *first
    cdef const byte *end
    cdef const byte *at
    cdef const byte *start
    cdef const byte *stop
    for text in texts:
        first = text
        end = first + min(len(text), MAIL_WINDOW)
        at = find(first, end, c"@")
        while at < end and len(links) < MAIL_LINKS:
            start, stop = at, at + 1
            while start > first and in_address(start[-1]):
                start -= 1
            while stop < end and in_address(stop[0]):
                stop += 1
            stop -= stop[-1] == c"."
            if start < at and find(at, stop, c".") < stop:
                links.append(b"mailto:" + start[:stop - start])
            at = find(stop, end, c"@")
    return links


@cython.final
cdef class Facts:
    def __cinit__(self, message):
        cdef bytes name, value
        cdef list values
        self.message, self.charset, self.fields = message, message.charset, {}
        for name, value in <list>message.fields:
            name = name.lower()
            values = self.fields.get(name)
            if values is None:
                self.fields[name] = [value]
            else:
                values.append(value)
        self.subject = decode_words(self.first(b"subject"), self.charset)
        self.texts, self.hidden, self.sources, self.filenames = [], [], [], []
        for part in <list>message.parts:
            if part.is_text:
                self.texts.append(part.text)
                self.sources.append(part.source)
                value = part.hidden
                if value:
                    self.hidden.append(value)
            if "name" in <dict>part.parameters or part.field(b"content-disposition"):
                value = part.filename
                if value:
                    self.filenames.append(value)
        self.targets, self.labels = [], []
        for link in (<list>message.links)[:LINKS]:
            self.targets.append(link[0])
            self.labels.append(link[1])

    cdef bytes first(self, bytes name):
        values = self.fields.get(name)
        return b"" if values is None else (<list>values)[0]

    cdef list view(self, str kind):
        """The strings of a view that is neither a field nor made of paragraphs."""
        cdef bytes target
        if kind == "uri":
            return [
                b"http://" + target if starts(target, <byte *>target + len(target), b"www.")
                else target
                for target in dict.fromkeys(self.targets)
            ] + mail_links(self.texts)
        if kind == "rawbody":
            return self.sources
        if kind == "filename":
            return self.filenames
        if kind == "hidden":
            return self.hidden
        if kind == "link-text":
            return [label for i, label in enumerate(self.labels) if label and (
                label is not self.targets[i]
            )]
        if kind == "relays":
            return relays(self.message)
        if kind == "full":
            return [self.message.stored]
        fields = self.message.headers if kind == "all" else self.message.fields
        return [b"".join([b"%b: %b\n" % field for field in fields])]
