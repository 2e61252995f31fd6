"""Finds the text of the files that positions name.

The names come from the module, and a report may be handed on. So it reads only what lies within the
folders that the user gave, and where two files could be meant, it reads neither.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from xdsl_escape.support.errors import Position, UserError

_MOST_BYTES = 16 << 20
_WIDEST_QUOTE = 120


class Sources:
    def __init__(self, searched: Iterable[Path] = (), others: Iterable[Path] = ()):
        """A name may lead from any of the folders, or from a folder within a `searched` one."""
        self._searched = list(searched)
        for folder in (folder for folder in self._searched if not os.path.isdir(folder)):
            raise UserError(f"cannot read sources in {folder}: it is not a directory")
        self._folders = [*self._searched, *others]
        self.lines = cache(self._read)
        """The lines of a file, or None if it is not found or is not text."""
        self._files_in = cache(_files_by_name)

    def line_at(self, position: Position | None) -> str | None:
        lines = position and self.lines(position.file)
        return (
            lines[position.line - 1]
            if position and lines and 0 < position.line <= len(lines)
            else None
        )

    def quote(self, position: Position | None) -> str:
        """Returns the start of the line, without its indentation, or nothing."""
        text = (self.line_at(position) or "").expandtabs(1).strip()
        return text if len(text) <= _WIDEST_QUOTE else f"{text[:_WIDEST_QUOTE]}..."

    def _read(self, name: str) -> Sequence[str] | None:
        # A name may be too long for a path, or hold a null.
        with suppress(OSError, ValueError):
            if (path := self._find(name)) is not None and path.stat().st_size <= _MOST_BYTES:
                text = path.read_bytes().decode("utf-8-sig", errors="replace")
                # Compilers do not end a line at a form feed, as `splitlines` does.
                return None if "\0" in text else re.split(r"\r\n?|\n", text.rstrip("\r\n"))
        return None

    def _find(self, name: str) -> Path | None:
        direct = (folder / name for folder in self._folders)
        if (path := next(filter(self._is_allowed, direct), None)) is not None:
            return path
        parts = PurePath(name).parts
        for folder in self._searched if parts else ():
            named = self._files_in(folder)[parts[-1]]
            if found := [path for path in named if path.parts[-len(parts) :] == parts]:
                return found[0] if len(found) == 1 and self._is_allowed(found[0]) else None
        return None

    def _is_allowed(self, path: Path) -> bool:
        real = Path(os.path.realpath(path))
        folders = map(os.path.realpath, self._folders)
        return real.is_file() and any(map(real.is_relative_to, folders))


def _files_by_name(folder: Path) -> defaultdict[str, list[Path]]:
    files = defaultdict[str, list[Path]](list)
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in names:
            files[name].append(Path(parent, name))
    return files
