"""Bytes in, verdict out. Nothing here knows of milters, terminals or argv."""
