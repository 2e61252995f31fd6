"""From a seed to a program that terminates, perhaps with an error, and a pipeline to try on it."""

import re
from dataclasses import dataclass
from pathlib import Path
from random import Random

from random_programs import (
    accesses,
    bufferized,
    churn,
    control,
    data,
    exceptions,
    failures,
    graphs,
    passing,
    placement,
    resources,
)
from random_programs.functions import Functions, unknown_attributes
from random_programs.kinds import ANY, CONTAINERS, NODE
from random_programs.pipelines import pipeline, pipeline_for_buffers
from random_programs.writer import Style

PRELUDE, *CALLEES = (
    (Path(__file__).parent / "Inputs" / f"{name}.mlir").read_text(encoding="utf-8")
    for name in ("prelude", "structures", "monitors", "passing")
)

# Functions of the prelude, with the arguments that they do not keep.
_MAY_BE_UNKNOWN = {"@walk": [0], "@walk_buffer": [0], "@keep": [], "@bump": []}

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
    churn.reload_after_call: 1.5,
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
    resources.escape_while_locked: 1.5,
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
    if seed % 19 == 18:
        text = _without_dead_code(bufferized.program(random))
        return Case(text, pipeline_for_buffers(random), seed)
    style = _style(random)
    if may_fail := seed % 3 == 2:
        style.statements.update(random.sample(list(failures.STATEMENTS.items()), 2))
    if seed % 12 == 8:
        # The commonest errors would otherwise end few runs.
        style.statements.update({failures.null_access: 15, failures.bad_index: 15})
    if is_for_placement := seed % 3 == 1:
        style.statements.update(random.sample(list(placement.STATEMENTS.items()), 3))
    if seed % 6 == 3:
        style.statements.update(passing.STATEMENTS)
    if throws := seed % 13 in (9, 11) or seed % 17 == 2:
        style.statements.update(exceptions.STATEMENTS)
        style.statements[accesses.call] = max(style.statements[accesses.call], 4)
    if has_data := seed % 17 in (2, 9, 11, 13):
        style.statements.update(data.STATEMENTS)
    functions = Functions(random, style, throws=throws)
    # Most faults show in a small program, which takes a fifth of the time.
    is_large = random.random() < 0.1
    helpers = random.randint(2, 8) if is_large else random.randint(1, 3)
    functions.add_helpers(helpers if style.statements[accesses.call] else 0)
    functions.add_body(random.choice([12, 20, 35] if is_large else [3, 5, 8]))
    prelude = _with_methods(_with_unknown_code(PRELUDE, random, style), functions.methods)
    if has_data:
        prelude = data.with_declarations(prelude, random, style)
    if not is_large:
        prelude = re.sub(r".*call @look_around.*\n", "", prelude)
    if throws and random.random() < 0.85:
        prelude = exceptions.with_a_last_catch(prelude)
    text = _without_dead_code("\n".join([*functions.texts, *CALLEES, prelude]))
    attributes = ["obj.open_world"] if random.random() < 0.15 else []
    if not may_fail and seed % 5 == 0:
        attributes.append("obj.assume_no_errors")
    if attributes:
        text = f"builtin.module attributes {{{', '.join(attributes)}}} {{\n{text}}}\n"
    return Case(text, pipeline(random, after_placement=is_for_placement, throws=throws), seed)


def _without_dead_code(text):
    """Drops comments, and the methods and private functions that nothing names."""
    text = re.sub(r" *//.*", "", text)
    while True:
        before = text
        for name in set(re.findall(r'obj.method ("\w+")', text)):
            if f"obj.invoke {name}" not in text:
                text = re.sub(rf" *obj.method {name}.*\n", "", text)
        for function in re.finditer(r"^func.func private (@\w+).*?^}\n+", before, re.M | re.S):
            rest = text.replace(function[0], "")
            if not re.search(rf"{function[1]}\b", rest):
                text = rest
        if text == before:
            return text


def _with_unknown_code(prelude, random, style):
    for name, borrowed in _MAY_BE_UNKNOWN.items():
        if random.random() < 4 * style.unknown_share:
            attributes = rf"\1 attributes {{{unknown_attributes(random, borrowed)}}} {{"
            prelude = re.sub(rf"(private {name}\(.*?\)(?: -> \w+)?) .*", attributes, prelude)
    return prelude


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
        unknown_share=random.choice([0, 0, 0.15, 0.4]),
    )
