"""From a seed to a program that terminates without error, and a pipeline to try on it."""

import re
from dataclasses import dataclass
from pathlib import Path
from random import Random

from random_programs import accesses, churn, control, graphs, resources
from random_programs.functions import Functions
from random_programs.kinds import ANY, CONTAINERS, NODE
from random_programs.pipelines import pipeline
from random_programs.writer import Style

PRELUDE, STRUCTURES, MONITORS = (
    (Path(__file__).parent / "Inputs" / f"{name}.mlir").read_text(encoding="utf-8")
    for name in ("prelude", "structures", "monitors")
)

_ALWAYS = {
    accesses.allocate: 4,
    accesses.load: 5,
    accesses.store: 6,
    control.conditional: 3,
}
_SOMETIMES = {
    accesses.cast: 2,
    accesses.compare: 2,
    accesses.copy: 2,
    accesses.copy_elements: 3,
    accesses.invoke: 1,
    accesses.measure: 1,
    accesses.read_global: 2,
    accesses.select: 3,
    churn.dead_copy: 1,
    churn.generations: 1,
    churn.growing_array: 0.3,
    churn.scratch_array: 1,
    churn.structure: 1,
    control.counted_loop: 4,
    control.escape: 5,
    control.execute_region: 1,
    control.growing_list: 1,
    control.guard: 2,
    control.index_switch: 1,
    control.recurse: 0.6,
    control.scope: 2,
    control.while_loop: 2,
    graphs.graph: 2,
    resources.freed_buffers: 1,
    resources.locked: 3,
    resources.locked_across_calls: 2,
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
    functions = Functions(random, style)
    functions.add_helpers(random.randint(2, 8) if style.statements[accesses.call] else 0)
    functions.add_body()
    text = "\n".join(functions.texts)
    libraries = [library for library in (STRUCTURES, MONITORS) if _is_used(library, text)]
    text = "\n".join([text, *libraries, _with_methods(PRELUDE, functions.methods)])
    if random.random() < 0.15:
        text = f"builtin.module attributes {{obj.open_world}} {{\n{text}}}\n"
    return Case(text, pipeline(random), seed)


def _is_used(library, text):
    return any(name in text for name in re.findall(r"private (@\w+\()", library))


def _with_methods(prelude, methods):
    for owner, declaration in methods:
        prelude = re.sub(rf"obj.class @{owner.name} .*\n", rf"\g<0>  {declaration}\n", prelude)
    return prelude


def _style(random):
    share = random.choice([0.25, 0.5, 0.8])
    chosen = {
        statement: weight
        for statement, weight in _SOMETIMES.items()
        if random.random() < (0.75 if statement is control.escape else share)
    }
    chosen[accesses.call] = random.choice([0, 2, 8, 8, 20])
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
