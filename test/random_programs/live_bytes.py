"""Measures the most bytes that an exact collector would find alive during an interpreted run.

The roots are the globals, each frame's live references, and each stack object until its life is
ended. A reused array counts with all its room.
"""

from functools import partial
from io import BytesIO

from xdsl_escape import interpreter
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph
from xdsl_escape.analysis.cfg.liveness import Liveness
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.code import Call, Return
from xdsl_escape.interpreter.machine import Machine
from xdsl_escape.interpreter.translation import Translator
from xdsl_escape.interpreter.values import Object
from xdsl_escape.support.graphs import post_order


def most_live_bytes(module, entry, arguments):
    machine, callers, samples = Machine(module, BytesIO()), [], [0]
    translator = partial(_Sampling, callers=callers, samples=samples)
    interpreter.call(machine, machine.symbols[entry], arguments, translator)
    return max(samples)


def _alive(values):
    return [value for value in values if isinstance(value, Object) and not value.life.ended]


def _held_by(object):
    holds_references = object.shape.classes or object.shape.origin == obj.ref
    return _alive(object.cells) if holds_references else ()


class _Sampling(Translator):
    """Takes a sample each time that an array is allocated."""

    def __init__(self, function, machine, callers, samples):
        super().__init__(function, machine)
        self._callers, self._samples = callers, samples
        self._liveness = Liveness(graph := FlowGraph(function.body))
        self._live = dict(self._liveness.live_before(graph.meanings))
        self._slots = [op.results[0] for op in graph.meanings if getattr(op, "stack", None)]

    def _roots_after(self, op, registers):
        live = set(self._live[op]).difference(self._liveness.dying.get(op, ()))
        return [registers[self.registers[value]] for value in (*live, *self._slots)]

    def step(self, op):
        step = super().step(op)
        if not isinstance(op, obj.AllocArrayOp):
            return step

        def sampled(registers):
            step(registers)
            roots = [registers[self.registers[op.result]], *self._roots_after(op, registers)]
            roots += [*self.machine.globals.values(), *(r for own in self._callers for r in own)]
            reached = post_order(_alive(roots), _held_by)
            self._samples.append(sum(object.room or object.bytes for object in reached))

        return sampled

    def control_flow(self, op):
        if (leave := super().control_flow(op)) is None:
            return None

        def followed(registers):
            transfer = leave(registers)
            if isinstance(transfer, Call):
                self._callers.append(self._roots_after(op, registers))
            elif isinstance(transfer, Return) and self._callers:
                self._callers.pop()
            return transfer

        return followed
