"""Reports a run's counters."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path

from xdsl_escape._errors import UserError
from xdsl_escape._outcome import Counters
from xdsl_escape.api._messages import describe


def print_stats(counters: Counters) -> None:
    for name, count in asdict(counters).items():
        print(f"{name}: {count}", file=sys.stderr)


def write_stats(counters: Counters, path: Path) -> None:
    write_report(path, json.dumps(asdict(counters), indent=2) + "\n")


def write_report(path: Path, text: str) -> None:
    """Whole, or not at all."""
    try:
        _write_whole(path, text)
    except OSError as error:
        raise UserError(f"cannot write {path}: {describe(error)}") from None


def _write_whole(path: Path, text: str) -> None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        # Renaming would replace the link, pipe or device itself, such as /dev/stderr.
        path.write_text(text, encoding="utf-8")
        return
    draft = path.with_name(f".xdsl-escape-{os.getpid()}.tmp")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
