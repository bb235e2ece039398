"""Tells whether a file still holds the footage that was measured, without reading all of it."""

import hashlib
from dataclasses import dataclass
from typing import Self

from roadtell.storage.paths import identity, locate

_SAMPLE_BYTES, _SAMPLES = 1 << 16, 8


@dataclass(frozen=True)
class FileState:
    path: str  # absolute, with no links
    size: int
    modified_ns: int
    head: str  # a digest of its beginning, which a file that is still being written or copied keeps
    content: str  # a digest of its size and of samples from all over it

    @classmethod
    def of(cls, path: str) -> Self:
        with locate(path).open("rb") as file:
            status = locate(path).stat()
            digest = hashlib.sha256(file.read(_SAMPLE_BYTES))
            head = digest.hexdigest()[:16]
            for number in range(1, _SAMPLES + 1):
                file.seek(max(status.st_size - _SAMPLE_BYTES, 0) * number // _SAMPLES)
                digest.update(file.read(_SAMPLE_BYTES))
        digest.update(str(status.st_size).encode())
        return cls(identity(path), status.st_size, status.st_mtime_ns, head, digest.hexdigest()[:16])

    def is_untouched(self) -> bool:
        try:
            status = locate(self.path).stat()
        except OSError:
            return False
        return (status.st_size, status.st_mtime_ns) == (self.size, self.modified_ns)

    def is_there(self) -> bool:
        """A card's times shift when it is mounted in another zone, so the content has the last word."""
        try:
            return self.is_untouched() or (locate(self.path).is_file() and self.of(self.path).content == self.content)
        except OSError:
            return False
