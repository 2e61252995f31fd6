"""Prints a report for tools. The keys are public, so each is spelled out here."""

import json
from collections.abc import Sequence

from xdsl_escape.explain.report import (
    Allocation,
    CopyVerdict,
    Decision,
    Explanation,
    PathStep,
    Subject,
)
from xdsl_escape.support.errors import Position


def as_json(report: Explanation) -> str:
    document = {
        "version": 1,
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


def _position(position: Position | None) -> object:
    return None if position is None else position._asdict()


def _subject(subject: Subject) -> dict[str, object]:
    position = _position(subject.position)
    return {"position": position, "op": subject.text, "function": subject.function}


def _allocation(allocation: Allocation) -> object:
    return _subject(allocation.subject) | {
        "added": allocation.added,
        "verdict": allocation.verdict,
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
