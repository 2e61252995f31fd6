"""Prints a report for people and FileCheck: a line for each op, with its reasons below it."""

from collections.abc import Iterator, Sequence

from xdsl_escape.explain.report import (
    Allocation,
    CopyVerdict,
    Decision,
    Explanation,
    Guard,
    Subject,
    Verdict,
)
from xdsl_escape.support.errors import Position
from xdsl_escape.support.messages import printable

VERDICTS: dict[Verdict, str] = {
    "heap": "kept on the heap",
    "stack": "kept on the stack",
    "reused": "reused until it escapes",
    "zone": "kept in a zone",
    "replaced": "replaced",
    "removed": "removed",
    "dead": "dead",
    "rewritten": "rewritten, with an unknown outcome",
    "sunk": "allocated only where needed",
    "mixed": "has several fates",
}


def as_text(report: Explanation) -> str:
    lines = [line for allocation in report.allocations for line in _allocation(allocation)]
    for guard in report.guards:
        lines.append(f"{heading(guard.subject)}: {exit_of(guard)}")
        rebuilt = (report.allocations[index].subject for index in guard.rebuilds)
        lines += (f"  {where(subject.position)}: {subject.text}" for subject in rebuilt)
    for note in report.notes:
        lines += [f"{heading(note.subject)}:", *_decisions(note.decisions, "  ")]
    return "".join(f"{printable(line)}\n" for line in lines)


def where(position: Position | None) -> str:
    return "<unknown>" if position is None else str(position)


def heading(subject: Subject) -> str:
    return f"{where(subject.position)}: {subject.text}{_within(subject.function)}"


def exit_of(guard: Guard) -> str:
    if guard.rebuilds:
        return "its exit rebuilds"
    return "its exit rebuilds nothing" if guard.kept else "removed"


def summary(copy: CopyVerdict) -> str:
    text = VERDICTS[copy.kind]
    if copy.built_at is not None:
        text = f"{text.replace('kept', 'allocated')} at {where(copy.built_at.position)}"
    calls = "".join(f", inlined at {where(call.position)}" for call in copy.inlined_at)
    return f"{text}{_within(copy.function)}{calls}"


def _within(function: str | None) -> str:
    return "" if function is None else f" in @{function}"


def _allocation(allocation: Allocation) -> Iterator[str]:
    subject, added = allocation.subject, "added by a pass, and " if allocation.added else ""
    yield f"{heading(subject)}: {added}{VERDICTS[allocation.verdict]}"
    for copy in allocation.copies:
        has_moved = copy.built_at or copy.inlined_at or copy.function != subject.function
        if has_moved or len(allocation.copies) > 1:
            yield f"  {summary(copy)}"
            yield from _decisions(copy.decisions, "    ")
        else:
            yield from _decisions(copy.decisions, "  ")
    for lock in allocation.locks:
        yield f"  lock at {where(lock.position)}: {'elided' if lock.elided else 'kept'}"


def _decisions(decisions: Sequence[Decision], indent: str) -> Iterator[str]:
    for decision in decisions:
        yield f"{indent}{decision.pass_name}: {decision.text}"
        for chain in decision.reasons:
            for index, link in enumerate(chain):
                lead = "  " * link.depth + ("  " if index else "- ")
                yield f"{indent}  {lead}{where(link.point.position)}: {link.text}"
