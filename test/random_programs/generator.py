"""From a seed to a program that terminates without error, and a pipeline to try on it."""

from dataclasses import dataclass
from pathlib import Path
from random import Random

from random_programs import accesses, control, graphs, resources
from random_programs.expressions import any_slots, pick_all
from random_programs.kinds import ANY, CONTAINERS, INT, NODE
from random_programs.writer import Signature, Slot, Style, Writer, declared, typed, types

PRELUDE = (Path(__file__).parent / "Inputs" / "prelude.mlir").read_text(encoding="utf-8")

_ALWAYS = {
    accesses.allocate: 4,
    accesses.load: 5,
    accesses.store: 6,
    control.conditional: 3,
}
_SOMETIMES = {
    accesses.call: 1,
    accesses.cast: 2,
    accesses.compare: 2,
    accesses.copy: 2,
    accesses.copy_elements: 3,
    accesses.invoke: 1,
    accesses.measure: 1,
    accesses.read_global: 2,
    accesses.select: 3,
    control.counted_loop: 4,
    control.escape: 5,
    control.execute_region: 1,
    control.growing_list: 1,
    control.guard: 2,
    control.index_switch: 1,
    control.recurse: 0.3,
    control.scope: 2,
    control.while_loop: 2,
    graphs.graph: 2,
    resources.freed_buffers: 1,
    resources.locked: 3,
    resources.maybe_defined_cell: 0.5,
    resources.unbalanced_lock: 3,
    resources.zone: 1,
}


@dataclass(frozen=True)
class Case:
    text: str
    passes: tuple
    argument: int
    """For the entry, `@main`."""


def generate(seed):
    random = Random(seed)
    style = _style(random)
    functions, callees = [], []
    for number in range(random.choice([1, 2]) if accesses.call in style.statements else 0):
        signature = _helper_signature(random, style, f"@helper{number}")
        functions.append(_function(Writer(random, style, signature, list(callees), 6)))
        callees.append(signature)
    body = Signature("@body", [Slot(NODE)], [Slot(INT), Slot(ANY)])
    budget = random.choice([6, 12, 20, 35])
    functions.append(_function(Writer(random, style, body, callees, budget)))
    return Case("\n".join([*functions, PRELUDE]), _passes(random), seed)


def _style(random):
    share = random.choice([0.25, 0.5, 0.8])
    chosen = {
        statement: weight
        for statement, weight in _SOMETIMES.items()
        if random.random() < (0.75 if statement is control.escape else share)
    }
    kinds = random.sample(CONTAINERS, random.choice([1, 2, 3, 5]))
    if random.random() < 0.6 or not any(kind.is_a(ANY) for kind in kinds):
        kinds.append(NODE)
    return Style(
        _ALWAYS | chosen,
        kinds,
        cf_share=random.choice([0, 0.5, 1]),
        mortal_share=random.choice([0, 0, 0.3, 0.7]),
        runtime_index_share=random.choice([0, 0, 0.1, 0.4]),
    )


def _helper_signature(random, style, name):
    w = Writer(random, style, Signature(name, [], []), [], 0)
    return Signature(name, any_slots(w, 3), [Slot(slot.kind) for slot in any_slots(w, 2)])


def _function(w):
    signature = w.signature
    parameters = w.values_for(signature.parameters)
    w.scope += parameters
    for _ in range(w.random.randint(1, 3)):
        accesses.allocate(w)
    while w.budget > 0:
        w.statement()
    # Late reads see what went wrong earlier, and keep objects live across all of it.
    for _ in range(w.random.randint(1, 5)):
        accesses.load(w)
    fresh = w.choose([0.1, 1, 1])
    w.line(f"func.return {typed(pick_all(w, signature.results, fresh))}")
    header = (
        f"func.func private {signature.name}({declared(parameters)}) "
        f"-> ({types(signature.results)}) {{"
    )
    return "\n".join([header, *w.lines, "}", ""])


def _passes(random):
    def sroa():
        options = {
            "materialize": ["anywhere", "exits", "never"],
            "maybe-virtual": ["true", "false"],
            "max-cells": [0, 2, 3, 100],
            "max-growth": [0, 50, 5000],
        }
        chosen = [
            f"{name}={random.choice(values)}"
            for name, values in options.items()
            if random.random() < 0.25
        ]
        return "obj-partial-sroa" + (f"{{{' '.join(chosen)}}}" if chosen else "")

    passes = [random.choice([sroa(), sroa(), "obj-optimize"])]
    for _ in range(random.choice([0, 1, 1, 2, 3])):
        passes.append(random.choice([sroa(), "obj-simplify", "obj-optimize", "obj-lower-control"]))
    random.shuffle(passes)
    return tuple(passes)
