from array import array

from ._table import Table

NODE_BYTES: int

def grow(table: Table, weights: array[float], chi: float) -> bytes: ...
def prune(tree: bytes, chi: float, most_leaves: int) -> bytes: ...
