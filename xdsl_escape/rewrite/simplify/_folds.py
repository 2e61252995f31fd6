"""Folds single ops, given what defines their operands."""

from xdsl.dialects import arith, func, memref
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    FloatAttr,
    IntegerAttr,
    MemRefType,
    SymbolRefAttr,
    i1,
)
from xdsl.ir import Operation, SSAValue
from xdsl.utils.hints import isa

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.analysis.cfg.doubts import defined_as
from xdsl_escape.dialects import obj
from xdsl_escape.semantics import known_integer
from xdsl_escape.semantics import vocabulary as v
from xdsl_escape.semantics.memref import is_plain
from xdsl_escape.semantics.requirements import evident_length
from xdsl_escape.semantics.shape import Shape

# How long a chain of copies and casts may be, for its shape to be known.
_MOST_COPIES = 8

_KNOWN_IDENTITY = v.Allocates | v.Clones | v.NamesConstant | v.Nothing


def fold(op: Operation, meaning: v.Meaning | None) -> SSAValue | int | Operation | None:
    """Returns an equal value, an equal integer or a better op, or None if there is none."""
    match meaning:
        case v.Computes(evaluate) if (same := _same_address(op)) is not None:
            return evaluate(0, 0 if same else 1)
        case v.Frees(reference) | v.TakesAddress(reference) if whole := _whole_of_base(reference):
            return op.clone({reference: whole})
        case v.Computes(evaluate, shortcut) if op.operands:
            known = [known_integer(operand, 0) for operand in op.operands]
            return shortcut() if None in known else evaluate(*known)
        case v.Reads(reference) if isinstance(source := reference.owner, obj.GetConstantOp):
            return _constant_cell(op, source.constant_op())
        case v.Hashes(reference) if isinstance(defined_as(reference), v.Nothing):
            return 0
        case v.Selects():
            return _select(meaning)
        case v.Compares(lhs, rhs):
            return _compare(lhs, rhs)
        case v.Inspects(reference, answer, answer_for_null):
            if isinstance(defined_as(reference), v.Nothing):
                return answer_for_null
            if isinstance(op, obj.LengthOp) and (length := evident_length(reference)) is not None:
                return length
            if isinstance(op, memref.DimOp) and (size := _size_as_allocated(op)) is not None:
                return size
            return None if (shape := _shape(reference)) is None else answer(shape)
        case v.Dispatches(receiver, method) if (shape := _shape(receiver)) is not None:
            if (callee := shape.method(method, signature_of(op))) is None:
                return None
            return func.CallOp(SymbolRefAttr(callee.sym_name), op.operands, op.result_types)
        case _:
            return None


def _size_as_allocated(op: memref.DimOp) -> SSAValue | None:
    made, axis = op.source.owner, known_integer(op.index, 0)
    if not isinstance(made, memref.AllocOp | memref.AllocaOp):
        return None
    axes = (axis for axis, size in enumerate(made.memref.type.get_shape()) if size == DYNAMIC_INDEX)
    return next(
        (size for at, size in zip(axes, made.dynamic_sizes, strict=False) if at == axis), None
    )


def _whole_of_base(buffer: SSAValue) -> SSAValue | None:
    """Returns the plain buffer that this is the base of, and which has the same pointers."""
    if not isinstance(op := buffer.owner, memref.ExtractStridedMetaDataOp):
        return None
    return op.source if isa(op.source.type, MemRefType) and is_plain(op.source.type) else None


def _same_address(op: Operation) -> bool | None:
    """Returns whether a test for equality is of one buffer's address twice, or of two buffers'."""
    takers = [operand.owner for operand in op.operands] if isinstance(op, arith.CmpiOp) else ()
    if [type(taker) for taker in takers] != [memref.ExtractAlignedPointerAsIndexOp] * 2:
        return None
    lhs, rhs = (defined_as(operand) for operand in op.operands)
    if not isinstance(lhs, v.TakesAddress) or not isinstance(rhs, v.TakesAddress):
        return None
    if lhs.reference is rhs.reference:
        return True
    are_new = all(isinstance(one.reference.owner, memref.AllocOp) for one in (lhs, rhs))
    return False if are_new and not (lhs.is_kept or rhs.is_kept) else None


def _shape(reference: SSAValue) -> Shape | None:
    for _ in range(_MOST_COPIES):
        source = defined_as(reference)
        if not isinstance(source, v.Aliases | v.Clones):
            return source.shape if isinstance(source, v.Allocates | v.NamesConstant) else None
        reference = source.reference
    return None


def _constant_cell(load: Operation, constant: obj.ConstantOp) -> int | Operation | None:
    """Returns what the load gives, if the cell is there and can never change."""
    kind = constant.kind()
    if isinstance(load, obj.LoadOp) and isinstance(kind, obj.ClassOp):
        field, fields = load.field_op(), kind.all_fields()
        position = fields.index(field) if field.immutable is not None and field in fields else None
    elif isinstance(load, obj.LoadElementOp) and kind == load.result.type:
        position = None if constant.immutable is None else known_integer(load.index, 0)
    else:
        return None
    if position is None or not 0 <= position < constant.size:
        return None
    match cell := constant.cell(position):
        case None:
            return obj.NullOp()
        case obj.ConstantOp():
            return obj.GetConstantOp(cell.symbol)
        case IntegerAttr():
            return cell.value.data
        case FloatAttr():
            return arith.ConstantOp(cell)


def _select(select: v.Selects) -> SSAValue | None:
    if select.if_true is select.if_false:
        return select.if_true
    if (condition := known_integer(select.condition, 0)) is not None:
        return select.if_true if condition else select.if_false
    arms = known_integer(select.if_true, 0), known_integer(select.if_false, 0)
    return select.condition if select.if_true.type == i1 and arms == (-1, 0) else None


def _compare(lhs: SSAValue, rhs: SSAValue) -> bool | None:
    sources = defined_as(lhs), defined_as(rhs)
    if lhs is rhs or all(isinstance(source, v.Nothing) for source in sources):
        return True
    if all(isinstance(source, _KNOWN_IDENTITY) for source in sources):
        return isinstance(sources[0], v.NamesConstant) and sources[0] == sources[1]
    return None
