"""Compiled rule sets on disk. It is only a cache: whatever goes wrong, they are compiled again."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
import xxhash

from .compiled import CompiledRules

KEPT = 8
CHECKSUM_BYTES = 16


def default_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "spamctl")


def load(folder: Path, key: str) -> CompiledRules | None:
    try:
        data = memoryview((folder / f"rules-{key}").read_bytes())
        if xxhash.xxh3_128_digest(data[CHECKSUM_BYTES:]) != data[:CHECKSUM_BYTES]:
            return None
        return msgspec.msgpack.decode(data[CHECKSUM_BYTES:], type=CompiledRules)
    except (OSError, msgspec.DecodeError):
        return None


def save(folder: Path, key: str, compiled: CompiledRules) -> None:
    """Atomically, with the access that the folder gives, keeping the newest few."""
    data = msgspec.msgpack.encode(compiled)
    temporary = folder / f"rules-{key}.{os.urandom(6).hex()}"
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        temporary.write_bytes(xxhash.xxh3_128_digest(data) + data)
        temporary.chmod(folder.stat().st_mode & 0o664)
        temporary.replace(folder / f"rules-{key}")
        for old in sorted(folder.glob("rules-*"), key=os.path.getmtime)[:-KEPT]:
            old.unlink()
    except OSError:
        with suppress(OSError):
            temporary.unlink()
