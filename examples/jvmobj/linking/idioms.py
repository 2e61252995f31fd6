"""Rewrites short runs of unlinked steps that mean something simpler.

    getClass; pop                       is a null check
    getClass; ldc Foo.class; if_acmpne  is an exact class test
    ldc ","; String.split              needs no regular expression
    ldc "why"; Machine.stop             is a `Stop`

A run is rewritten only if nothing jumps into the middle of it.
"""

import re
from collections import Counter
from dataclasses import replace

from .. import descriptors
from .. import instructions as ins
from ..descriptors import OBJECT
from ..instructions import ClassName, Code, Instruction, Label
from ..model import Member, Number
from .assembler import MACHINE, static

_NULL_CHECK = static(MACHINE, "checkNotNull", f"({OBJECT})V")
_PLAIN_PATTERN = re.compile(r"([^.$|()\[{^?*+\\\ud800-\udfff]|\\[!-/:-@\[-`{-~])*")


def rewrite_idioms(code: Code) -> None:
    entries = Counter(label for step in code.steps.values() for label in step.successors())
    entries[code.entry] += 1

    def run_from(label: Label) -> list[Label]:
        run = [label]
        while len(run) < 3:
            step = code.steps[run[-1]]
            if step.next is None or step.successors() != [step.next] or entries[step.next] != 1:
                break
            run.append(step.next)
        return run

    for label in list(code.steps):
        run = run_from(label)
        match [code.steps[each].instruction for each in run]:
            case [ins.Invoke(_, Member(name="getClass", descriptor="()Ljava/lang/Class;")), *rest]:
                _rewrite_class_test(code, run, rest)
            case [ins.LoadConstant(str(reason)), ins.Invoke(_, Member(owner, "stop")), *_]:
                if owner == MACHINE:
                    code.rewrite(label, [ins.Stop(reason)])
            case [ins.LoadConstant(ClassName()), ins.Invoke(_, Member(owner, "<init>")), *_] if (
                owner == "java/io/ObjectStreamField"
            ):
                # The stand-in ignores the class, which may be an array's.
                code.rewrite(label, [ins.Push(None)])
            case [ins.LoadConstant(str(pattern)), *rest] if _PLAIN_PATTERN.fullmatch(pattern):
                _rewrite_split(code, run, pattern, rest)
            case _:
                pass


def _rewrite_class_test(code: Code, run: list[Label], rest: list[Instruction]) -> None:
    match rest:
        case [ins.Shuffle("pop", 1), *_]:
            code.rewrite(run[0], [ins.Shuffle("dup"), _NULL_CHECK])
        case [ins.LoadConstant(ClassName(name)), ins.If("eq" | "ne", 2) as branch]:
            if not descriptors.is_array(name):
                code.rewrite(run[0], [ins.Shuffle("dup"), _NULL_CHECK])
                code.rewrite(run[1], [ins.InstanceOf(descriptors.of_class(name), exact=True)])
                test = "ne" if branch.test == "eq" else "eq"
                code.rewrite(run[2], [replace(branch, test=test, operands=1)])
        case _:
            pass


def _rewrite_split(code: Code, run: list[Label], pattern: str, rest: list[Instruction]) -> None:
    match rest:
        case [ins.Invoke(_, Member("java/lang/String", "split") as split), *_]:
            call = run[1]
        case [ins.Push(Number()), ins.Invoke(_, Member("java/lang/String", "split") as split)]:
            call = run[2]
        case _:
            return
    code.rewrite(run[0], [ins.LoadConstant(re.sub(r"\\(.)", r"\1", pattern))])
    code.rewrite(call, [ins.Invoke("virtual", split._replace(name="splitAt"))])
