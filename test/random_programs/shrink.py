"""Makes a failing case small by edits to its IR.

An edit may break the program. The verifier or the interpreter then rejects it before any pass
runs, which is a different failure, so the edit is dropped.
"""

import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from xdsl.dialects import arith, cf, func, scf
from xdsl.dialects.builtin import FloatAttr, IndexType, IntegerAttr, IntegerType, f64
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import IsTerminator
from xdsl.transforms.dead_code_elimination import is_trivially_dead

from random_programs.oracle import parse
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.dialects import obj
from xdsl_escape.support.errors import UserError


class Inapplicable(Exception):
    pass


def shrink(case, still_fails, seconds):
    """The smallest case found in about `seconds` for which `still_fails` holds."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        start = case
        case = _drop_passes(case, still_fails)
        for edit in _EDITS:
            case = _apply_everywhere(edit, case, still_fails, deadline)
        if case == start:
            break
    return case


def _drop_passes(case, still_fails):
    for position in reversed(range(len(case.passes))):
        shorter = replace(case, passes=case.passes[:position] + case.passes[position + 1 :])
        if still_fails(shorter):
            case = shorter
    return case


def _apply_everywhere(edit, case, still_fails, deadline):
    module, position = parse(case.text), 1
    while time.monotonic() < deadline and position < len(ops := list(module.walk())):
        with suppress(Inapplicable, UserError):
            change = edit(ops[position])
            edited = module.clone()
            change(list(edited.walk())[position])
            _tidy(edited)
            verify(edited)
            candidate = replace(case, text=f"{edited!s}\n")
            if _size(edited) < _size(module) and still_fails(candidate):
                case, module = candidate, edited
                continue
        position += 1
    return case


def _size(module):
    return sum(
        (1 if isinstance(op, arith.ConstantOp | obj.NullOp) else 3)
        + len(op.operands)
        + len(op.successors)
        for op in module.walk()
    )


def _tidy(module):
    """Drops what nothing uses. It stays clear of our passes, which are the suspects."""
    while True:
        named = {"@main"} | {
            str(attribute).split("::")[0]
            for op in module.walk()
            for attribute in op.properties.values()
            if str(attribute).startswith("@") and not _names_its_own_function(op, attribute)
        }
        unused = [op for op in module.ops if f"@{op.sym_name.data}" not in named]
        for op in unused:
            Rewriter.erase_op(op, safe_erase=False)
        if not unused:
            break
    for op in list(module.walk(reverse=True)):
        if op.parent is not None and not op.regions and is_trivially_dead(op):
            Rewriter.erase_op(op)


def _names_its_own_function(op, symbol):
    while op is not None and not isinstance(op, func.FuncOp):
        op = op.parent_op()
    return op is not None and f"@{op.sym_name.data}" == str(symbol)


def _zero(type):
    if isinstance(type, IntegerType | IndexType):
        return arith.ConstantOp(IntegerAttr(0, type))
    if type == f64:
        return arith.ConstantOp(FloatAttr(0, f64))
    if type == obj.ref:
        return obj.NullOp()
    raise Inapplicable


def _stand_in(value, op, prefer_operands):
    """Something simpler to use in place of a result of the op."""
    inputs = [operand for inner in op.walk() for operand in inner.operands]
    for operand in inputs if prefer_operands else ():
        if operand.type == value.type and not op.is_ancestor(operand.owner):
            return operand
    Rewriter.insert_op(zero := _zero(value.type), InsertPoint.before(op))
    return zero.results[0]


def _erase(op, prefer_operands=False):
    for result in op.results:
        if result.uses:
            result.replace_all_uses_with(_stand_in(result, op, prefer_operands))
    Rewriter.erase_op(op, safe_erase=False)


def _is_erasable(op):
    return not (op.has_trait(IsTerminator) or op.parent_op().parent is None)


def _erase_statements(count, op):
    """Erases the op and those after it whose results are unused, last first."""
    run = []
    while op is not None and _is_erasable(op) and len(run) < count:
        run.append(op)
        op = op.next_op
    # Runs don't overlap, which keeps the number of attempts down.
    if len(run) < min(count, 3) or run[0].parent.get_operation_index(run[0]) % count:
        raise Inapplicable

    def change(first):
        ops = [first]
        while len(ops) < len(run):
            ops.append(ops[-1].next_op)
        for op in reversed(ops):
            if not any(result.uses for result in op.results):
                _erase(op)

    return change


def _empty_function(op):
    if not isinstance(op, func.FuncOp):
        raise Inapplicable

    def change(function):
        zeros = [_zero(type) for type in function.function_type.outputs]
        emptied = func.FuncOp(function.sym_name.data, function.function_type, visibility="private")
        emptied.body.block.add_ops([*zeros, func.ReturnOp(*zeros)])
        Rewriter.replace_op(function, emptied)

    return change


def _erase_one(prefer_operands, op):
    trivial = isinstance(op, arith.ConstantOp | obj.NullOp)
    if trivial or not _is_erasable(op) or (prefer_operands and not op.results):
        raise Inapplicable
    return partial(_erase, prefer_operands=prefer_operands)


def _inline_region(number, op):
    """Replaces an op by one run of one of its regions."""
    inlinable = scf.IfOp | scf.IndexSwitchOp | scf.ForOp | scf.ExecuteRegionOp | obj.ScopeOp
    if not isinstance(op, inlinable) or number >= len(op.regions):
        raise Inapplicable
    if len(op.regions[number].blocks) != 1:
        raise Inapplicable

    def change(op):
        block = op.regions[number].block
        terminator = block.last_op
        if isinstance(terminator, obj.ExitOp) != isinstance(op, obj.ScopeOp):
            raise Inapplicable
        arguments = [op.lb, *op.iter_args] if isinstance(op, scf.ForOp) else []
        Rewriter.inline_block(block, InsertPoint.before(op), arguments)
        Rewriter.replace_op(op, [], terminator.operands)
        Rewriter.erase_op(terminator)

    return change


def _edges(op):
    match op:
        case cf.BranchOp():
            return [(op.successor, op.arguments)]
        case cf.ConditionalBranchOp():
            return [(op.then_block, op.then_arguments), (op.else_block, op.else_arguments)]
        case cf.SwitchOp():
            cases = zip(op.case_blocks, op.case_operand, strict=True)
            return [(op.default_block, op.default_operands), *cases]
    return []


def _take_edge(number, op):
    """Makes a branch unconditional, drops the blocks it cut off, and merges what it can."""
    if number >= len(_edges(op)):
        raise Inapplicable

    def change(op):
        block, (target, values) = op.parent, _edges(op)[number]
        Rewriter.replace_op(op, jump := cf.BranchOp(target, *values))
        region = block.parent
        reached = [region.first_block]
        for current in reached:
            reached += dict.fromkeys(b for b in current.last_op.successors if b not in reached)
        for dead in [other for other in region.blocks if other not in reached]:
            region.erase_block(dead, safe_erase=False)
        if block in reached and len(target.predecessors()) == 1:
            values = list(jump.arguments)
            Rewriter.erase_op(jump)
            Rewriter.inline_block(target, InsertPoint.at_end(block), values)

    return change


# An edit looks at an op and gives the change to make to its twin in a clone. Coarse ones first.
_EDITS = [
    _empty_function,
    *(partial(_erase_statements, count) for count in (64, 16, 4)),
    *(partial(_take_edge, number) for number in range(3)),
    *(partial(_inline_region, number) for number in range(2)),
    *(partial(_erase_one, prefer_operands) for prefer_operands in (False, True)),
]
