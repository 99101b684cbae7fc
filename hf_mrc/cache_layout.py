"""The kinds of entry in the cache: where each is kept, how it is named, and when it counts as unused."""

from __future__ import annotations

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hf_mrc.backends.export_format import SETTINGS_FILE
from hf_mrc.storage import CHECKSUMS_FILE, leftover_of
from hf_mrc.stub import STUB_MODULE

SOURCES_FILE = "sources.json"
_UNUSED_SECONDS = 30 * 24 * 3600


class Kind(NamedTuple):
    """`HF_MRC_CACHE` may be a folder with other things in it, so an entry is ours only if its name and marker fit."""

    folder: str
    pattern: str
    """A regular expression for an entry's name."""
    marker: str | None = None
    """A file that each entry holds. Without one, the entries are files."""

    def entries(self, root: Path) -> list[Path]:
        """Our entries of this kind in the cache at `root`."""
        named = [path for path in self._paths(root) if re.fullmatch(self.pattern, path.name)]
        return [path for path in named if os.path.isfile(path / self.marker if self.marker else path)]

    def leftovers(self, root: Path) -> list[Path]:
        """Entries that a process began to write and has not finished, usually because it was killed."""
        return [path for path in self._paths(root) if re.fullmatch(self.pattern, leftover_of(path) or "")]

    def make_private(self, root: Path) -> None:
        """Let only their owner read these entries, whichever release wrote them."""
        for path in (*self.entries(root), *self.leftovers(root)):
            with suppress(OSError):  # it is another user's, or has just been removed
                path.chmod(0o700 if path.is_dir() else 0o600)

    def _paths(self, root: Path) -> list[Path]:
        try:
            return [path for path in sorted((root / self.folder).iterdir()) if not path.is_symlink()]
        except OSError:
            return []


INDEXES = Kind("indexes", r"[0-9a-f]{20}", SOURCES_FILE)
EXPORTS = Kind("exports", r".+-(?:int8|onnx)-(?:(?P<code>[0-9a-f]{8})-)?[0-9a-f]{16}", SETTINGS_FILE)
PRETRAINED = Kind("pretrained", r".+-(?P<digest>[0-9a-f]{12})(?:-\d+)?", f"{STUB_MODULE}.py")
TABLES = Kind("tables", r"[0-9a-f]{12,}", CHECKSUMS_FILE)
TEACHERS = Kind("teachers", r"[0-9a-f]{12,}\.sqlite(?:-wal|-shm|-journal)?")
GENERATORS = Kind("generators", r"[0-9a-f]{12,}", CHECKSUMS_FILE)
OUTPUTS = Kind("outputs", r"[0-9a-f]{20}\.sha256")
KINDS = {kind.folder: kind for kind in (INDEXES, EXPORTS, PRETRAINED, TABLES, TEACHERS, GENERATORS, OUTPUTS)}


def is_long_unused(path: Path) -> bool:
    """Whether a path that is touched on each use has lain untouched for 30 days."""
    return time.time() - path.stat().st_mtime > _UNUSED_SECONDS
