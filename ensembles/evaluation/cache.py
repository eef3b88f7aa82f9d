"""Finished fits on disk, so that a repeated or interrupted run does not fit them again."""

import os
import pickle
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
from platformdirs import user_cache_path

from ..errors import UserError

DEFAULT_MEGABYTES = 2048


class FitCache:
    """A folder of finished fits, of bounded size; the least recently used go first.

    Each entry is one checksummed file, written by atomic rename. A cache must never fail a run, so
    an entry that cannot be read or written is simply absent.
    """

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self.folder, self.max_bytes = folder, max_bytes
        self._room = 0

    @classmethod
    def default(cls) -> "FitCache":
        folder = os.environ.get("ENSEMBLES_CACHE_DIR") or user_cache_path("ensembles")
        megabytes = os.environ.get("ENSEMBLES_CACHE_MB", str(DEFAULT_MEGABYTES))
        if not megabytes.isdecimal():
            raise UserError(f"ENSEMBLES_CACHE_MB is {megabytes!r}. Give a whole number; 0 is off.")
        return cls(Path(folder, "fits"), int(megabytes) * 2**20)

    def get(self, key: str) -> Any:
        if not self.max_bytes:
            return None
        path = self.folder / f"{key}.fit"
        with suppress(Exception):
            content = memoryview(path.read_bytes())
            if content[:4] == _checksum(key, content[4:]):
                os.utime(path)
                return pickle.loads(content[4:])
        return None

    def put(self, key: str, value: Any) -> None:
        if not self.max_bytes:
            return
        try:
            content = cloudpickle.dumps(value)
        except (pickle.PicklingError, TypeError):
            return
        if len(content) > self.max_bytes // 4:
            return
        with suppress(OSError):
            # Fits can hold training rows, so they are for this user's eyes only.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._make_room(len(content) + 4)
            with tempfile.NamedTemporaryFile(dir=self.folder, suffix=".fit", delete=False) as file:
                file.writelines([_checksum(key, content), content])
            Path(file.name).replace(self.folder / f"{key}.fit")

    def _make_room(self, size: int) -> None:
        """Clear a tenth of the cache at a time, so that few writes need to list the folder."""
        if size > self._room:
            self._room = max(size, self.max_bytes // 10)
            entries = []
            for path in self.folder.glob("*.fit"):
                with suppress(FileNotFoundError):
                    entries.append((path.stat(), path))
            kept = self._room
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
                kept += status.st_size
                if kept > self.max_bytes:
                    path.unlink(missing_ok=True)
        self._room -= size


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)
