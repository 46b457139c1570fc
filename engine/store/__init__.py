"""The lesson journal, which is the truth, and the snapshots that cache models built from it."""
