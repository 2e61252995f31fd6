"""Reads and writes allocation profiles, and finds a profile's sites in a module.

Users store these files, so every later release must read version 1. Add keys, and never change
what one means. Readers pass over keys that they do not know.
"""

import json
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import functions_of
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.vocabulary import Allocates, Clones, Placement
from xdsl_escape.support.errors import UserError, position_of
from xdsl_escape.support.graphs import nested_ops

_FORMAT = "xdsl-escape-profile"
_VERSION = 1


class SiteKey(NamedTuple):
    """Names an allocation without relying on locations, which stock `xdsl-opt` does not have."""

    function: str
    type: str
    name: str
    """The name of its result, which is empty if that has only a number."""
    occurrence: int
    """The number of earlier sites with the same function, type and name."""
    position: str
    """The position as `file:line:column`, or empty."""


class Entry(NamedTuple):
    site: SiteKey
    allocations: int
    bytes: int


def is_heap_allocation(op: Operation) -> bool:
    meaning = describe(op)
    return isinstance(meaning, Allocates | Clones) and meaning.placement is Placement.HEAP


def sites_of(module: ModuleOp) -> dict[Operation, SiteKey]:
    return {op: site for function in functions_of(module) for op, site in _sites_in(function)}


def _sites_in(function: FuncOp) -> Iterable[tuple[Operation, SiteKey]]:
    seen = Counter[tuple[str, str]]()
    for op in filter(is_heap_allocation, nested_ops(function)):
        key = _type_of(op), op.results[0].name_hint or ""
        yield op, SiteKey(function.sym_name.data, *key, seen[key], position_of(op) or "")
        seen[key] += 1


def _type_of(op: Operation) -> str:
    match op:
        case obj.AllocOp() | obj.MaterializeOp():
            return str(op.class_op().symbol)
        case obj.AllocArrayOp() | obj.MaterializeArrayOp():
            return f"array of {op.element_type}"
        case obj.CopyOp():
            return "copy"
        case _:
            return str(op.results[0].type)


def _by_position(site: SiteKey) -> Hashable:
    """Returns a key without the file, whose path depends on where the command was run."""
    return (site.type, site.name, *site.position.split(":")[-2:]) if site.position else None


_KEYS: Sequence[Callable[[SiteKey], Hashable]] = (
    lambda site: site.position and (site.function, _by_position(site)),
    lambda site: (site.function, site.type, site.name, site.occurrence),
    # Earlier inlining may have moved it to another function.
    _by_position,
    lambda site: (site.type, site.name),
)


def match_sites(module: ModuleOp, profile: Sequence[Entry]) -> dict[Operation, int]:
    """Returns how often each allocation ran, by the most exact key that fits, if any does."""
    sites, counts = sites_of(module), dict[Operation, int]()
    for key in _KEYS:
        totals = Counter[Hashable]()
        for entry in profile:
            totals[key(entry.site)] += entry.allocations
        for op, site in sites.items():
            if (found := key(site)) and found in totals:
                counts.setdefault(op, totals[found])
    return counts


def profile_text(profile: Iterable[Entry]) -> str:
    """Returns the file's text, with a line for each site and the busiest first."""
    lines = (
        json.dumps({**site._asdict(), "allocations": allocations, "bytes": size})
        for site, allocations, size in sorted(profile, key=lambda entry: -entry.allocations)
    )
    sites = ",".join(f"\n  {line}" for line in lines)
    return f'{{"format": "{_FORMAT}", "version": {_VERSION}, "sites": [{sites}\n]}}\n'


def read_profile(path: Path) -> list[Entry]:
    """Returns the entries. Raises `UserError` for a file that is missing or is no profile."""
    try:
        return _entries(json.loads(path.read_bytes()))
    except OSError as error:
        cause = error.strerror or str(error)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        cause = "it is not valid JSON"
    except ValueError as error:
        cause = str(error)
    raise UserError(f"cannot read the profile {path}: {cause}")


def _entries(document: object) -> list[Entry]:
    if _value(document, "format", object, None) != _FORMAT:
        raise ValueError("it was not written by xdsl-escape run --profile")
    if (version := _value(document, "version", int)) != _VERSION:
        raise ValueError(f"it has version {version}, and this release reads version {_VERSION}")
    return [
        Entry(
            SiteKey(
                _value(site, "function", str),
                _value(site, "type", str),
                _value(site, "name", str, ""),
                _value(site, "occurrence", int, 0),
                _value(site, "position", str, ""),
            ),
            _value(site, "allocations", int),
            _value(site, "bytes", int, 0),
        )
        for site in _value(document, "sites", list)
    ]


_NOUNS: dict[type, str] = {int: "a count", str: "a string", list: "a list"}
_COUNTS = range(2**64)


def _value(record: object, key: str, kind: type, default: object = None) -> Any:
    value = cast(dict[str, Any], record).get(key, default) if isinstance(record, dict) else default
    if kind in _NOUNS and not (type(value) is kind and (kind is not int or value in _COUNTS)):
        raise ValueError(f'"{key}" must be {_NOUNS[kind]}')
    return value
