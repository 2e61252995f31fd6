"""Reads and writes allocation profiles, and finds a profile's sites in a module.

Users store these files, so every later release must read version 1. Add keys, and never change
what one means. Readers pass over keys that they do not know.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from xdsl.dialects.builtin import ModuleOp
from xdsl.dialects.func import FuncOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from xdsl_escape.analysis.calls.functions import functions_of
from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj.allocation import AllocatingOp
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


class CopyEntry(NamedTuple):
    """The share of an entry that one op made, in the module that the pipeline left."""

    function: str
    allocations: int
    bytes: int


class Profile(NamedTuple):
    entries: Sequence[Entry]
    copies: Mapping[SiteKey, Sequence[CopyEntry]]
    """In the order of the ops, for each site that the pipeline left as several."""
    pipeline: str | None
    """The passes that ran before the program did, if the file says."""
    heap_bytes: int | None
    """The run's total, if the file says. It includes what zones released, which no site has."""


def pipeline_text(passes: Iterable[ModulePass]) -> str:
    """Returns the one spelling of a pipeline that a profile records."""
    return ",".join(str(module_pass.spec()) for module_pass in passes)


def is_heap_allocation(op: Operation) -> bool:
    meaning = describe(op)
    return isinstance(meaning, Allocates | Clones) and meaning.placement is Placement.HEAP


def may_use_the_heap(op: Operation) -> bool:
    """Returns whether a profile counts the op."""
    can_overflow = isinstance(op, AllocatingOp) and op.capacity is not None
    return can_overflow or isinstance(op, obj.HeapifyOp) or is_heap_allocation(op)


def function_around(op: Operation) -> str:
    """Returns the name of the op's function, or nothing."""
    around = op.parent_op()
    while around is not None and not isinstance(around, FuncOp):
        around = around.parent_op()
    return "" if around is None else around.sym_name.data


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


_EXACT_KEYS: Sequence[Callable[[SiteKey], Hashable]] = (
    lambda site: (site.function, site.occurrence, site.type, site.name, _by_position(site)),
    *_KEYS[:2],
)


def pair_sites(module: ModuleOp, entries: Sequence[Entry]) -> dict[Operation, Entry]:
    """Returns the entries that are each about just one allocation.

    Unlike `match_sites`, it never guesses, and never counts an entry twice.
    """
    sites, paired = sites_of(module), dict[Operation, Entry]()
    left = dict(enumerate(entries))
    for key in _EXACT_KEYS:
        ops, indices = (
            defaultdict[Hashable, list[Operation]](list),
            defaultdict[Hashable, list[int]](list),
        )
        for op in (op for op in sites if op not in paired):
            ops[key(sites[op])].append(op)
        for index, entry in left.items():
            indices[key(entry.site)].append(index)
        for found, (index, *others) in indices.items():
            if found and not others and len(ops[found]) == 1:
                paired[ops[found][0]] = left.pop(index)
    return paired


def profile_text(profile: Profile) -> str:
    """Returns the file's text, with a line for each site and the busiest first."""

    def line(entry: Entry) -> str:
        record = {**entry.site._asdict(), "allocations": entry.allocations, "bytes": entry.bytes}
        if copies := profile.copies.get(entry.site):
            record["copies"] = [copy._asdict() for copy in copies]
        return json.dumps(record)

    entries = sorted(profile.entries, key=lambda entry: -entry.allocations)
    sites = ",".join(f"\n  {line(entry)}" for entry in entries)
    head = {"format": _FORMAT, "version": _VERSION}
    head |= {"pipeline": profile.pipeline, "heap_bytes": profile.heap_bytes}
    return f'{json.dumps(head).removesuffix("}")}, "sites": [{sites}\n]}}\n'


def read_profile(path: Path) -> Sequence[Entry]:
    return load_profile(path).entries


def load_profile(path: Path) -> Profile:
    """Returns the file's content. Raises `UserError` if it is missing or is no profile."""
    try:
        return _profile(json.loads(path.read_bytes()))
    except OSError as error:
        cause = error.strerror or str(error)
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError):
        cause = "it is not valid JSON"
    except ValueError as error:
        cause = str(error)
    raise UserError(f"cannot read the profile {path}: {cause}")


def _profile(document: object) -> Profile:
    if _value(document, "format", object, None) != _FORMAT:
        raise ValueError("it was not written by xdsl-escape run --profile")
    if (version := _value(document, "version", int)) != _VERSION:
        raise ValueError(f"it has version {version}, and this release reads version {_VERSION}")
    entries: list[Entry] = []
    copies: dict[SiteKey, list[CopyEntry]] = {}
    for site in _value(document, "sites", list):
        key = SiteKey(
            _value(site, "function", str),
            _value(site, "type", str),
            _value(site, "name", str, ""),
            _value(site, "occurrence", int, 0),
            _value(site, "position", str, ""),
        )
        entries.append(Entry(key, *_counts(site)))
        copies[key] = [
            CopyEntry(_value(copy, "function", str), *_counts(copy))
            for copy in _value(site, "copies", list, [])
        ]
    pipeline, total = _optional(document, "pipeline", str), _optional(document, "heap_bytes", int)
    return Profile(entries, copies, pipeline, total)


def _counts(record: object) -> tuple[int, int]:
    return _value(record, "allocations", int), _value(record, "bytes", int, 0)


def _optional(record: object, key: str, kind: type) -> Any:
    return None if _value(record, key, object) is None else _value(record, key, kind)


_NOUNS: dict[type, str] = {int: "a count", str: "a string", list: "a list"}
_COUNTS = range(2**64)


def _value(record: object, key: str, kind: type, default: object = None) -> Any:
    value = cast(dict[str, Any], record).get(key, default) if isinstance(record, dict) else default
    if kind in _NOUNS and not (type(value) is kind and (kind is not int or value in _COUNTS)):
        raise ValueError(f'"{key}" must be {_NOUNS[kind]}')
    return value
