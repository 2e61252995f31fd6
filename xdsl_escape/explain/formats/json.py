"""Prints a report for tools. The keys are public, so each is spelled out here."""

import json
from collections import Counter
from collections.abc import Sequence

from xdsl_escape.explain.report import (
    Allocation,
    CopyVerdict,
    Count,
    Decision,
    Explanation,
    PathStep,
    Reason,
    Subject,
)
from xdsl_escape.explain.selection import listed
from xdsl_escape.support.errors import Position


def as_json(report: Explanation) -> str:
    summary, report = _summary(report), listed(report)
    document = {
        "version": 1,
        "summary": summary,
        "allocations": [*map(_allocation, report.allocations)],
        "guards": [
            _subject(guard.subject) | {"kept": guard.kept, "rebuilds": guard.rebuilds}
            for guard in report.guards
        ],
        "notes": [
            _subject(note.subject) | {"decisions": _decisions(note.decisions)}
            for note in report.notes
        ],
    }
    return json.dumps(document, indent=2) + "\n"


def _summary(report: Explanation) -> object:
    totals = report.totals
    return {
        "sites": totals.sites,
        "verdicts": Counter(allocation.verdict for allocation in report.allocations),
        "before": _count(totals.before),
        "after": _count(totals.after),
        "uncharged_bytes": totals.uncharged_bytes,
        "warnings": totals.warnings,
    }


def _count(count: Count | None) -> object:
    return count and {"allocations": count.allocations, "bytes": count.bytes}


def _reason(reason: Reason | None) -> object:
    return reason and {
        "pass": reason.pass_name,
        "text": reason.text,
        "line": reason.line and _link(reason.line),
        "chain": [*map(_link, reason.path)],
    }


def _position(position: Position | None) -> object:
    return None if position is None else position._asdict()


def _subject(subject: Subject) -> dict[str, object]:
    position = _position(subject.position)
    return {"position": position, "op": subject.text, "function": subject.function}


def _allocation(allocation: Allocation) -> object:
    return _subject(allocation.subject) | {
        "added": allocation.added,
        "verdict": allocation.verdict,
        "rank": allocation.rank,
        "share": round(allocation.share, 4),
        "may_use_heap": allocation.may_use_the_heap,
        "before": _count(allocation.before),
        "after": _count(allocation.after),
        "reason": _reason(allocation.deciding.reason),
        "fates": [*map(_copy, allocation.copies)],
        "locks": [
            {"position": _position(lock.position), "elided": lock.elided}
            for lock in allocation.locks
        ],
    }


def _copy(copy: CopyVerdict) -> object:
    return {
        "kind": copy.kind,
        "function": copy.function,
        "copy_of": copy.copy_of,
        "after": _count(copy.after),
        "inlined_at": [_position(call.position) for call in copy.inlined_at],
        "moved": copy.built_at is not None,
        "built_at": copy.built_at and _position(copy.built_at.position),
        "decisions": _decisions(copy.decisions),
    }


def _decisions(decisions: Sequence[Decision]) -> object:
    return [
        {
            "pass": decision.pass_name,
            "done": decision.done,
            "text": decision.text,
            "chains": [[*map(_link, chain)] for chain in decision.reasons],
        }
        for decision in decisions
    ]


def _link(link: PathStep) -> object:
    position = _position(link.point.position)
    return {"position": position, "function": link.function, "text": link.text, "depth": link.depth}
