"""The rules that `mutants.py` breaks, one at a time."""

from typing import NamedTuple


class Mutant(NamedTuple):
    fault: str
    judge: str
    """The module that must notice, with its options."""
    seed: int
    """It caught the mutant when it was last run. A change to the generator may call for another."""
    right: str
    """One expression or statement of the plugin, which `snippets.py` finds."""
    wrong: str
    """What replaces it. Only the names that `right` has too will follow a renaming."""
    backstop: tuple[str, str] | None = None
    """The right and wrong of a second rule, which would hide the fault unless it broke too."""

    @property
    def edits(self):
        return [(self.right, self.wrong), *filter(None, [self.backstop])]


def _judge(pipeline, native=0):
    return f"random_programs -p {pipeline} --native={native} --jobs=1"


_SROA, _FORWARD = _judge("obj-partial-sroa"), _judge("obj-forward")
_STACK, _REUSE, _ZONES = map(_judge, ["obj-stack-promote", "obj-reuse", "obj-zone-promote"])
_FLATTEN = _judge("obj-flatten-calls")
_LOWERING, _SLOTS = _judge("obj-verify", native=1), _judge("obj-stack-promote", native=1)
_MEMORY, _LOADING = "random_programs.memory", "loading --jobs=1"

# Flattening also drops each copy of a callee in which the object has not vanished.
_MUST_VANISH = ("(port for port, ops in must_go.items() if any(map(root.is_ancestor, ops)))", "()")

MUTANTS = (
    # Scalar replacement.
    Mutant(
        "a rebuilt object is not locked again",
        _SROA,
        0,
        "for _ in range(depth): member.shape.lock(builder, objects[index])",
        "pass",
    ),
    Mutant(
        "a rebuilt cycle is not closed",
        _SROA,
        0,
        "link is not None and link >= index",
        "False",
    ),
    Mutant(
        "a join keeps the lock depth of its first path",
        _SROA,
        54,
        "depth if joined.slots.get(to, depth) == depth else None",
        "joined.slots.get(to, depth)",
    ),
    Mutant(
        "any two virtual objects are the same",
        _SROA,
        0,
        "self._answer(path, left.slots == right.slots)",
        "self._answer(path, bool(left.slots) == bool(right.slots))",
    ),
    Mutant(
        "a replaced reference is never null",
        _SROA,
        8,
        "path.steps.append(s.Require(is_present, r.Report(NULL)))",
        "pass",
    ),
    # The escape analysis.
    Mutant(
        "a copy takes no references along",
        _judge("obj-forward,obj-stack-promote"),
        3,
        "self._copy(op, meaning.reference, ANY_CELL, result)",
        "pass",
    ),
    Mutant(
        "a callee never stores one argument in another",
        _STACK,
        21,
        "self._store(store, alias_classes, EdgeReason(op, evidence=evidence.get(link)))",
        'link.container.kind.name == "ARGUMENT" '
        "or self._store(store, alias_classes, EdgeReason(op))",
    ),
    Mutant(
        "unknown code keeps nothing",
        _STACK,
        10,
        "self._leak([value for i, value in enumerate(used) if i not in uncaptured], why)",
        "pass",
    ),
    Mutant(
        "unknown code writes nothing that it does not keep",
        _FORWARD,
        3,
        "self._access(op, EVERY_EFFECT & ~Effect.FREE, container, ANY_CELL)",
        "self._access(op, Effect.READ, container, ANY_CELL)",
    ),
    # Locks, forwarding, inlining and dead code.
    Mutant(
        "a shared object's locks can go",
        _judge("obj-elide-locks"),
        0,
        "is_private(objects, region.within) and (may_stay_open or not region.left_open)",
        "may_stay_open or not region.left_open",
    ),
    Mutant(
        "cells with different bases never overlap",
        _FORWARD,
        7,
        "not self.points_to.may_share(cell.nodes, other.nodes, self.points_to.outlasting)",
        "cell.name.base is not other.name.base",
    ),
    Mutant(
        "a store is dead if the function returns first",
        _FORWARD,
        0,
        "self._steps_left < 0 or (is_shared and not successors)",
        "self._steps_left < 0",
    ),
    Mutant(
        "a copy can be its original while others hold that",
        _FORWARD,
        85,
        "not any(objects & self._reach(points_to.nodes_of(value)) for value in others)",
        "True",
    ),
    Mutant(
        "an invoke has one target",
        _judge("obj-inline"),
        134,
        "Dispatch(arms[:-1], arms[-1][0])",
        "Dispatch([], arms[-1][0])",
    ),
    Mutant(
        "an unused op takes its error with it",
        _judge("obj-simplify"),
        23,
        "find_doubts(graph, (op for op in graph.meanings if op not in live))",
        "find_doubts(graph, ())",
    ),
    # The stack.
    Mutant(
        "a slot can be taken again while its last object is live",
        _STACK,
        4,
        "union(self.live.alive_at(segment) & nodes for segment, nodes in made)",
        "0",
    ),
    Mutant(
        "an object stays on the stack when it escapes",
        _STACK,
        0,
        "points_to.handed_over(op, beyond_repair | moved) & movable",
        "0",
    ),
    Mutant(
        "what is stored in a moved object stays on the stack",
        _STACK,
        16,
        "points_to.handed_over(op, beyond_repair | moved)",
        "points_to.handed_over(op, beyond_repair)",
    ),
    Mutant(
        "an alias does not follow a move",
        _STACK,
        6,
        "builder.select(builder.is_one_of(value, [old]), new, value)",
        "value",
    ),
    Mutant(
        "a holder's cell does not follow a move",
        _STACK,
        0,
        "container.shape.store(writing, holder, place, new)",
        "pass",
    ),
    Mutant(
        "a moved object moves again",
        _STACK,
        6,
        "self._on_stack[site].set(moving, moving.boolean(False))",
        "pass",
    ),
    Mutant(
        "a lifetime ends before the last use",
        _STACK,
        0,
        "alive if is_return else alive & ~needed[op]",
        "alive",
    ),
    Mutant(
        "a lifetime ends on every edge",
        _STACK,
        0,
        "sites.among(alive & ~live.alive_at(edge.target))",
        "sites.among(alive)",
    ),
    Mutant(
        "a lifetime is never ended",
        _MEMORY,
        0,
        "list(deaths(escapes, Sites(site for site in plan.bytes if site.node & holders)))",
        "[]",
    ),
    Mutant(
        "no dead object lingers",
        _MEMORY,
        2,
        "{op: dead for op, dead in suspects.items() if dead}",
        "{}",
    ),
    Mutant(
        "a callee holds its arguments to the end",
        _MEMORY,
        9,
        "escapes.liveness.dying.get(op, ()) if op in points_to.bindings else ()",
        "()",
    ),
    # Reuse.
    Mutant(
        "an escaped object is still a spare",
        _REUSE,
        1,
        "dict.fromkeys([*reuse.drops, *reuse.escapes])",
        "reuse.drops",
    ),
    Mutant(
        "an escaped buffer is still a spare",
        _REUSE,
        34,
        "with editor.before(op) as builder: has_spare.clear(builder)",
        "pass",
    ),
    Mutant(
        "a spare is taken while it is in use",
        _REUSE,
        7,
        "builder.both(builder.is_present(spare), builder.is_one_of(spare, reuse.earlier))",
        "builder.boolean(False)",
    ),
    Mutant(
        "a spare is never dropped",
        _MEMORY,
        7,
        "dict.fromkeys([*reuse.drops, *reuse.escapes])",
        "reuse.escapes",
    ),
    Mutant(
        "an array escapes with slack",
        _MEMORY,
        12,
        "Reuse(site, shape, drops, earlier, own, further_spares=further)",
        "Reuse(site, shape, drops, earlier, own, may_have_slack=has_slack)",
    ),
    Mutant(
        "each level of a recursion holds slack",
        _MEMORY,
        12,
        "not any(needed & site.node for needed in recursive_calls.values())",
        "True",
    ),
    # Zones.
    Mutant(
        "a zone is never released",
        _ZONES,
        0,
        "for variable in turns: builder.insert(obj.ZoneReleaseOp(variable.get(builder)))",
        "pass",
    ),
    Mutant(
        "what a callee adds to an escaped structure stays in a zone",
        _ZONES,
        16,
        "(handed := points_to.handed_over(op, escaped) & points_to.outlasting)",
        "(handed := points_to.handed_over(op, points_to.outer) & points_to.outlasting)",
    ),
    Mutant(
        "a zone closes before its last use",
        _ZONES,
        0,
        "alive &= needed[op]",
        "alive &= needed.get(op.next_op, needed[op])",
    ),
    Mutant(
        "no structure outlives the next trip",
        _ZONES,
        12,
        "outside | points_to.reach(kept_from_last_trip(points_to, header, loop.nodes, sent))",
        "outside",
    ),
    Mutant(
        "a turn closes the newer zone",
        _ZONES,
        6,
        "{Action.OPEN: (), Action.CLOSE: turns, Action.TURN: turns[1:]}",
        "{Action.OPEN: (), Action.CLOSE: turns, Action.TURN: turns[:1]}",
    ),
    # Flattening.
    Mutant(
        "an argument is not written back",
        _FLATTEN,
        5,
        "packing.write_back(builder, layout, operand, flags, cells)",
        "pass",
    ),
    Mutant(
        "two arguments are never one object",
        _FLATTEN,
        21,
        "other in own or not points_to.may_share(other.nodes, objects, escaped)",
        "True",
    ),
    Mutant(
        "a callee keeps no argument",
        _FLATTEN,
        21,
        "any(fact.value == name for fact in (*callee.links, *handed_back))",
        "False",
        _MUST_VANISH,
    ),
    Mutant(
        "every result is fresh",
        _FLATTEN,
        33,
        "if not points_to.is_fresh_result(position): return Refusal.KEPT",
        "pass",
        _MUST_VANISH,
    ),
    Mutant(
        "an argument is never null",
        _FLATTEN,
        3,
        "layout = Layout(cases, _is_nullable(points_to, nodes))",
        "layout = Layout(cases, False)",
    ),
    Mutant(
        "a result is never null",
        _FLATTEN,
        3,
        "return Layout(cases, _is_nullable(points_to, nodes))",
        "return Layout(cases, False)",
    ),
    # The lowering.
    Mutant(
        "live objects share a slot",
        _SLOTS,
        0,
        "slot.kind == kind and not (slot.nodes & conflicts or slot.conflicts & node)",
        "slot.kind == kind",
    ),
    Mutant(
        "a slot is not cleared",
        _SLOTS,
        1,
        "b.clear(b.slot_addresses[slot], size)",
        "pass",
    ),
    Mutant(
        "a reused object is not cleared",
        _judge("obj-reuse", native=1),
        103,
        "b.clear(b.advance(object, LOCK_OFFSET), object_bytes(op.class_op()) - LOCK_OFFSET)",
        "pass",
    ),
    Mutant(
        "a class test leaves out the last subclass",
        _LOWERING,
        5,
        'b.compare("ult", b.add(id, -ids.start), len(ids))',
        'b.compare("ult", b.add(id, -ids.start), len(ids) - 1)',
    ),
    Mutant(
        "an exact class test takes subclasses",
        _LOWERING,
        78,
        "b.program.type_ids.classes[tested][:1]",
        "b.program.type_ids.classes[tested]",
    ),
    Mutant(
        "an index may equal the length",
        _LOWERING,
        44,
        'b.require(b.compare("ult", index, length), failures.OUT_OF_RANGE, index, length)',
        'b.require(b.compare("ule", index, length), failures.OUT_OF_RANGE, index, length)',
    ),
    Mutant(
        "an index may be negative",
        _LOWERING,
        137,
        'b.require(b.compare("ult", index, length), failures.OUT_OF_RANGE, index, length)',
        'b.require(b.compare("slt", index, length), failures.OUT_OF_RANGE, index, length)',
    ),
    Mutant(
        "all trips share one alloca",
        _LOWERING,
        31,
        "{op for op, node in made if not node & escapes.outliving}",
        "{op for op, node in made}",
    ),
    # Exceptions, immutable fields and hashes.
    Mutant(
        "a throw gives any values",
        _judge("obj-lower-exceptions"),
        2,
        "[_blank(builder, type) for type in types]",
        "[builder.blank(type, zeroed=False) for type in types]",
    ),
    Mutant(
        "a fresh immutable field is final",
        _FORWARD,
        155,
        "value is not None and seals(op, value)",
        "True",
    ),
    Mutant(
        "a hash has no effect on its object",
        _FLATTEN,
        2,
        "self._touch(op, Effect.HASH, reference, NO_CELL)",
        "pass",
    ),
    # Bufferized code.
    Mutant(
        "a kept address is forgotten",
        _STACK,
        75,
        "TakesAddress(op.source, is_kept=not _is_compared_at_once(op, holders))",
        "TakesAddress(op.source, is_kept=False)",
    ),
    Mutant(
        "an ownership flag is read the wrong way round",
        _STACK,
        1139,
        "[(sent.get(flag, flag), holds) for flag, holds in kept]",
        "[(sent.get(flag, flag), holds != (flag in sent)) for flag, holds in kept]",
    ),
    Mutant(
        "a linalg op writes nothing",
        _FORWARD,
        18,
        "[*outputs_of(op), *body.written]",
        "body.written",
    ),
    Mutant(
        "a hoisted buffer is taken while it is in use",
        _REUSE,
        227,
        "builder.select(_is_among(builder, buffer, reuse.earlier), new, buffer)",
        "buffer",
    ),
    # Loading.
    Mutant(
        "a new target of an invoke breaks nothing",
        _LOADING,
        1,
        "(change := _change_of_receivers(receivers, now.invokes[op])) is not None",
        "False",
    ),
    Mutant(
        "old code stays valid after a load",
        _LOADING,
        1,
        "ctypes.c_bool.from_address(flag).value = False",
        "pass",
    ),
    Mutant(
        "a callee's summary holds after any load",
        _LOADING,
        1,
        "[callee for callee in code.assumptions.summaries if callee in changed]",
        "[]",
    ),
)
