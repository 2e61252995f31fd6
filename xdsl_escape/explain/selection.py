"""Narrows a report to some functions, files or verdicts, or to its first ranks."""

import difflib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from xdsl_escape.explain.report import VERDICT_NAMES, Allocation, Explanation, Subject
from xdsl_escape.support.errors import UserError


def select(
    report: Explanation,
    functions: Sequence[str] = (),
    files: Sequence[str] = (),
    verdicts: Sequence[str] = (),
    top: int | None = None,
) -> Explanation:
    """Returns what fits each filter that is given, in any one of its patterns."""
    for verdict in (verdict for verdict in verdicts if verdict not in VERDICT_NAMES):
        raise UserError(f"unknown verdict {verdict!r}: choose from {', '.join(VERDICT_NAMES)}")
    if top is not None and top < 1:
        raise UserError(f"cannot list the first {top} allocations: the least is 1")
    subjects = [item.subject for item in (*report.allocations, *report.guards, *report.notes)]
    in_functions = _matching(functions, map(_function, subjects), _is_function, "function")
    in_files = _matching(files, map(_file, subjects), _is_file, "file")

    def fits(subject: Subject) -> bool:
        return _function(subject) in in_functions and _file(subject) in in_files

    kept = _keeping(
        report,
        lambda site: fits(site.subject) and (not verdicts or site.verdict in verdicts),
        lambda subject: fits(subject) and not verdicts,
    )
    return replace(kept, top=top or report.top)


def by_rank(report: Explanation) -> list[Allocation]:
    return sorted(report.allocations, key=lambda site: site.rank)


def listed(report: Explanation) -> Explanation:
    """Returns the report without the allocations that come after its `top`."""
    if report.top is None:
        return report
    ranks = {site.rank for site in by_rank(report)[: report.top]}
    return _keeping(report, lambda site: site.rank in ranks, lambda _: False)


def _keeping(
    report: Explanation, keeps: Callable[[Allocation], bool], keeps_other: Callable[[Subject], bool]
) -> Explanation:
    """Keeps a guard also if it rebuilds an allocation that is kept."""
    kept = [index for index, site in enumerate(report.allocations) if keeps(site)]
    indices = {old: new for new, old in enumerate(kept)}
    guards = (
        replace(
            guard,
            rebuilds=(rebuilds := tuple(indices[i] for i in guard.rebuilds if i in indices)),
            others=guard.others + len(guard.rebuilds) - len(rebuilds),
        )
        for guard in report.guards
    )
    return replace(
        report,
        allocations=tuple(report.allocations[index] for index in kept),
        guards=tuple(guard for guard in guards if guard.rebuilds or keeps_other(guard.subject)),
        notes=tuple(note for note in report.notes if keeps_other(note.subject)),
    )


def _matching(
    patterns: Sequence[str],
    names: Iterable[str | None],
    matches: Callable[[str, str], bool],
    noun: str,
) -> Collection[str | None]:
    """Returns the names that a pattern matches. One that matches none is most likely mistyped."""
    if not patterns:
        return set(names)
    known, found = sorted({name for name in names if name is not None}), set[str]()
    for pattern in patterns:
        if not (matched := [name for name in known if matches(name, pattern)]):
            similar = [name for name in known if pattern.lower() in name.lower()]
            similar += difflib.get_close_matches(pattern, known, n=1)
            hint = f"; did you mean {similar[0]}?" if similar else ""
            raise UserError(f"no allocation is in a {noun} that matches {pattern!r}{hint}")
        found.update(matched)
    return found


def _function(subject: Subject) -> str | None:
    return subject.function


def _file(subject: Subject) -> str | None:
    return None if subject.position is None else subject.position.file


def _is_function(name: str, pattern: str) -> bool:
    return any(_fits(name, spelling) for spelling in (pattern, pattern.removeprefix("@")))


def _is_file(path: str, pattern: str) -> bool:
    parts = path.split("/")
    return any(_fits("/".join(parts[start:]), pattern) for start in range(len(parts)))


def _fits(name: str, pattern: str) -> bool:
    # A name may have brackets of its own.
    return name == pattern or fnmatchcase(name, pattern)
