"""Finds how far each stage must retreat, so that the output suits a limited back end.

No table says what a stage may emit. The stages run on a copy, and if the result has more of a
construct that the back end lacks than the input had, the stage that brought it in retreats. So
a construct that a later stage removes again does no harm.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, count
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.explain.remarks import listening
from xdsl_escape.passes.obj_optimize._back_end import BackEnd, Census
from xdsl_escape.passes.obj_optimize._scalar_replacer import STEP
from xdsl_escape.passes.obj_optimize._stages import INLINE, SIMPLIFY, SROA, Stages
from xdsl_escape.support.errors import UserError

# After this many rehearsals, scalar replacement retreats in all functions at once.
_MOST_BY_FUNCTION = 8


class _Culprit(NamedTuple):
    step: str
    construct: str
    function: str


def rehearse(
    module: ModuleOp, back_end: BackEnd, stages: Stages, run: Callable[[ModuleOp], Iterator[str]]
) -> None:
    # Stages only retreat, and each can do so only a few times.
    for number in count():
        with listening(None):
            culprits = _culprits(module.clone(), back_end, run)
        if not culprits:
            return
        retreats: dict[tuple[str, str | None], str] = {}
        for step, construct, function in culprits:
            where = function if number < _MOST_BY_FUNCTION else None
            if step != STEP:
                retreats[step, None] = construct
            elif stages.runs(SROA, where):
                retreats[SROA, where] = construct
            else:
                retreats[SIMPLIFY, None] = construct
        for (stage, where), construct in retreats.items():
            if not stages.has(stage) or not stages.runs(stage, where):
                raise refusal(stage, construct)
            stages.retreat(stage, where, construct)


def refusal(stage: str, construct: str) -> UserError:
    return UserError(f"{stage} cannot do without {construct}, which the back end lacks")


def excess(before: Census, after: Census) -> list[str]:
    """Returns the constructs of which there are now more, whatever their functions."""
    change = Counter[str]()
    for sign, census in ((1, after), (-1, before)):
        for (construct, _), number in census.items():
            change[construct] += sign * number
    return list(+change)


def _culprits(
    copy: ModuleOp, back_end: BackEnd, run: Callable[[ModuleOp], Iterator[str]]
) -> list[_Culprit]:
    """Returns the steps that brought in what is in excess at the end."""
    first = census = back_end.census(copy)
    blamed: dict[tuple[str, str], list[_Culprit]] = {}
    # Poison is replaced after the last step.
    for step in chain(run(copy), ["obj-optimize"]):
        census, earlier, blamed = back_end.census(copy), blamed, {}
        for key in census - first:
            # The inliner may only have copied what another step left in a callee.
            sources = [k for k in earlier if k[0] == key[0]] if step == INLINE else []
            inherited = [*dict.fromkeys(culprit for k in sources for culprit in earlier[k])]
            blamed[key] = earlier.get(key) or inherited or [_Culprit(step, *key)]
    too_many = excess(first, census)
    return [c for culprits in blamed.values() for c in culprits if c.construct in too_many]
