"""Arrays of booleans as the bitsets that the tree and naive Bayes learn from."""

import numpy as np

from spamctl.engine.models.trees._table import Table

LEAVES = {
    "bayes": True,
    "smoothing": 1.0,
    "leaf_smoothing": 0.1,
    "shrinkage": 0.0,
    "leaf_lessons": 0.0,
    "leaf_attributes": 0,
}


def rows_of(x):
    padded = np.pad(x, ((0, 0), (0, -x.shape[1] % 64)))
    return [row.tobytes() for row in np.packbits(padded, axis=1, bitorder="little")]


def table_of(x, y):
    table = Table(*x.shape)
    for number, row in enumerate(rows_of(x)):
        table.put(number, row, y[number])
    return table
