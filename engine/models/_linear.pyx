"""On-line linear learners over the set of a text's hashed 4-grams, scaled to unit length."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.math cimport exp, sqrt
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cdef enum:
    SEEN_BITS = 17

cdef struct Weight:
    float mean
    float evidence


cdef inline uint32_t gram_at(const uint8_t *at) noexcept nogil:
    cdef uint32_t gram
    memcpy(&gram, at, 4)
    return gram * 0x9E3779B97F4A7C15ULL >> 32


def grams(bytes text not None, int words=0):
    cdef const uint8_t *source = text
    cdef Py_ssize_t i, count = 0, length = max(len(text) - 3, 0), n = len(text)
    cdef bytes room = PyBytes_FromStringAndSize(NULL, 4 * length + 8 * n + 8)
    cdef uint32_t *found = <uint32_t *><char *>room
    cdef uint64_t[1 << (SEEN_BITS - 6)] seen
    cdef uint32_t gram, bit
    cdef uint64_t word = 0, last = 0, field = 0
    cdef uint8_t c
    cdef int j
    memset(seen, 0, sizeof(seen))
    if not words & 1:
      for i in range(length):
        gram = found[count] = gram_at(source + i)
        bit = gram >> (32 - SEEN_BITS)
        count += ~seen[bit >> 6] >> (bit & 63) & 1
        seen[bit >> 6] |= 1ULL << (bit & 63)
    if words & 2:
      for i in range(n + 1):
        c = source[i]
        if 97 <= (c | 32) <= 122 or 48 <= c <= 57 or c > 127:
            word = (word + c + 1) * 0x9E3779B97F4A7C15ULL
            word ^= word >> 29
        else:
          if word:
            for j in range(2):
                gram = found[count] = (word + field + j * (last * 3 + 1)) * 0xD6E8FEB86659FD93ULL >> 32
                bit = gram >> (32 - SEEN_BITS)
                count += ~seen[bit >> 6] >> (bit & 63) & 1
                seen[bit >> 6] |= 1ULL << (bit & 63)
            last = word
            if c == 58 and not field and words & 4:
                field = word * 5
            word = 0
          if c == 10:
            field = 0
    return room[:4 * count]


@cython.final
cdef class LinearKernel:
    cdef readonly object memory
    cdef Weight *weights
    cdef int shift, rule
    cdef float rate, margin

    def __init__(self, memory, int rule, float rate, float margin):
        cdef uint8_t[::1] view = memory
        self.memory, self.rule, self.rate, self.margin = memory, rule, rate, margin
        self.weights = <Weight *>&view[0]
        self.shift = 32 - ((len(memory) // sizeof(Weight)).bit_length() - 1)

    cdef double dot(self, const uint32_t *found, Py_ssize_t count) noexcept nogil:
        cdef float[4] sums = [0, 0, 0, 0]
        cdef Py_ssize_t i
        for i in range(count):
            sums[i & 3] += self.weights[found[i] >> self.shift].mean
        return (sums[0] + sums[1] + sums[2] + sums[3]) / sqrt(count) if count else 0

    def score(self, bytes features not None):
        return self.dot(<const uint32_t *><char *>features, len(features) // 4)

    def learn(self, bytes features not None, bint spam, double score):
        cdef const uint32_t *found = <const uint32_t *><char *>features
        cdef Py_ssize_t i, count = len(features) // 4
        cdef float sign = 1 if spam else -1, step, v, variance = 0
        cdef Weight *w
        cdef float loss = 1 - sign * score
        if not count:
            return False
        if self.rule == 0:
            if loss <= 1 - self.margin:
                return False
            step = sign * min(loss, self.rate) / sqrt(count)
            for i in range(count):
                self.weights[found[i] >> self.shift].mean += step
        elif self.rule == 1:
            step = sign * self.rate / (1 + exp(sign * score)) / sqrt(count)
            for i in range(count):
                self.weights[found[i] >> self.shift].mean += step
        else:
            if loss <= 1 - self.margin:
                return False
            for i in range(count):
                v = 1 / (1 + self.weights[found[i] >> self.shift].evidence)
                variance += sqrt(v) if self.rule == 3 else v
            step = sign * loss / (variance / count + 0.02) / sqrt(count)
            for i in range(count):
                w = self.weights + (found[i] >> self.shift)
                v = 1 / (1 + w.evidence)
                w.mean += step * (sqrt(v) if self.rule == 3 else v)
                w.evidence += self.rate
        return True

    def select(self, bytes text not None, Py_ssize_t chunk, Py_ssize_t head, Py_ssize_t keep, int mode=0):
        cdef const uint8_t *source = text
        cdef Py_ssize_t i, start, n = len(text) - 3
        cdef float total
        if len(text) <= chunk * keep:
            return text
        ranked = []
        for start in range(chunk * head, n, chunk):
            total = 0
            for i in range(start, min(start + chunk, n)):
                total += self.weights[gram_at(source + i) >> self.shift].mean
            ranked.append((-abs(total) if mode else -total, start))
        ranked.sort()
        return text[:chunk * head] + b"".join([text[s:s + chunk] for s in sorted([s for _, s in ranked[:keep - head]])])
