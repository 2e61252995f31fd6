"""Runs a split program natively, and compares it with the whole program in the interpreter."""

import gc
import os
import tempfile
from collections import Counter
from itertools import count

from random_programs.generator import generate

from loading.splitting import split
from xdsl_escape import api
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.checking._graphs import graph_difference
from xdsl_escape.checking._native_memory import NativeMemory
from xdsl_escape.checking.baseline import Baseline, Difference, Invocation
from xdsl_escape.dialects import obj
from xdsl_escape.interpreter.values import Storage, StorageKind
from xdsl_escape.loading.program import LoadingProgram
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import number_classes
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.outcome import Counters, Outcome

_MOST_SPLITS = 8


def valid_split(seed):
    """A split, and the run of its whole. A later module may give a program undefined behaviour."""
    text = generate(seed).text
    for attempt in count():
        parts = split(text, f"{seed}.{attempt}")
        verify(parts.whole)
        try:
            return parts, Baseline(parts.whole, Invocation("drive", [seed]))
        except UserError:
            if attempt == _MOST_SPLITS:
                raise


def compare(parts, baseline, heap):
    """Counts what happened, or raises `Difference`. It takes over the standard output."""
    host = _Host(parts, heap)
    with tempfile.TemporaryFile() as output:
        standard = os.dup(1)
        os.dup2(output.fileno(), 1)
        results, failure = (), None
        try:
            results = host.drive(*baseline.invocation.arguments)
        except api.Error as error:
            failure = error
        finally:
            os.dup2(standard, 1)
            os.close(standard)
        output.seek(0)
        outcome = Outcome(results, output.read(), Counters(), error=failure and str(failure))
    baseline._compare(outcome, failure)
    memory = _memory(parts.whole, host.loading.guest)
    if failure is not None:
        memory.deepest_lock = 0  # A run that fails may hold locks that were elided.
        _end_stack_buffers()
    if text := graph_difference(baseline._run.machine, memory):
        raise Difference("objects", text)
    host.program.close()
    exits = sum(host.loading.exits.values())
    return host.events + Counter({"frames that left": exits, "errors": failure is not None})


def _end_stack_buffers():
    """The interpreter stops within its frames, while a native call that fails has left them."""
    for storage in gc.get_objects():
        if isinstance(storage, Storage) and storage.kind is StorageKind.STACK:
            storage.life.ended = "the call failed"


class _Host:
    def __init__(self, parts, heap):
        self.parts, self.polls, self.queue, self.events = parts, 0, list(parts.queue), Counter()
        externals = {"poll": self.poll, "need": lambda number: self.install(number, "callbacks")}
        self.loading = loading = LoadingProgram(
            parts.modules[0].clone(), externals, heap=heap, libraries=(), count=False
        )
        self.program = api.Program(loading.guest, loading.externals, False, loading)

    def drive(self, seed):
        self.program["setup"]()
        main = self.program["main"]
        first = main(seed)
        if self.queue:
            self.install(self.queue.pop(0), "between calls")
        return first, main(first)

    def poll(self):
        self.polls += 1
        if self.polls in self.parts.due and self.queue:
            self.install(self.queue.pop(0), "callbacks")

    def install(self, number, when):
        self.events["recompiled functions"] += len(self.program.load(self.parts.modules[number]))
        self.events[f"loads: {when}"] += 1
        self.program[f"install.{number}"]()


def _memory(whole, guest):
    """A reader of the program's objects, with the type ids that its loads have given out."""
    memory, ids = NativeMemory(whole), guest._types.ids_with([])
    numbered = number_classes([op for op in whole.ops if isinstance(op, obj.ClassOp)])
    memory._classes = {
        ids[op.sym_name.data]: memory._classes[own.start]
        for op, own in numbered.items()
        if op.sym_name.data in ids
    }
    memory._id_mask, memory.addresses = (1 << guest._types.id_bits) - 1, guest._data
    return memory
