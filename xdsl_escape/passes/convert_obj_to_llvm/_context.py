"""What a rule is given, and how it is registered."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.dialects import cf, func, llvm, memref
from xdsl.dialects.builtin import ModuleOp, VectorType, i1, i8
from xdsl.ir import Attribute, Block, Operation, SSAValue

from xdsl_escape.analysis.cfg.loops import LoopForest
from xdsl_escape.dialects import obj
from xdsl_escape.passes._placement.slots import Slot
from xdsl_escape.passes.convert_obj_to_llvm._constants import StaticData, used_constants
from xdsl_escape.passes.convert_obj_to_llvm._frame_zones import FrameZones
from xdsl_escape.passes.convert_obj_to_llvm._slots import Slots
from xdsl_escape.passes.convert_obj_to_llvm.builder import LLVMBuilder, Operand
from xdsl_escape.passes.convert_obj_to_llvm.cells import Cells
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage
from xdsl_escape.passes.convert_obj_to_llvm.symbols import Symbols
from xdsl_escape.passes.convert_obj_to_llvm.type_ids import SharedTypeIds, TypeIds
from xdsl_escape.passes.convert_obj_to_llvm.types import Unsupported, holds_references, ptr
from xdsl_escape.support.errors import error_line
from xdsl_escape.support.identity import type_id_bits
from xdsl_escape.support.layout import WORD_BYTES, field_offsets, size_of

_CLEARED_BYTES = 256
_CLEARED_BYTES_WITH_LOOPS = 16384


class ModuleFacts:
    """What is known about the whole module, once its control flow is flat."""

    def __init__(
        self,
        module: ModuleOp,
        slots: Slots,
        frame_zones: FrameZones,
        *,
        checks: bool,
        tallied: Sequence[Operation],
        linkage: Linkage | None,
    ):
        classes = [op for op in module.ops if isinstance(op, obj.ClassOp)]
        ops = [
            op
            for function in module.ops
            if isinstance(function, func.FuncOp | llvm.FuncOp)
            for block in function.body.blocks
            for op in block.ops
        ]
        self.slots = slots
        self.frame_zones = frame_zones
        self.cells = Cells(slots.all())
        self.checks = checks
        self.is_audited = any(isinstance(op, obj.AuditOp) for op in ops)
        self.tally_indices = {op: index for index, op in enumerate(tallied)}
        self.linkage = linkage
        self.symbols = Symbols(module, linkage and linkage.names)
        self.type_id_bits: int | None
        """How much of its word a type id takes, if the rest may hold an identity hash."""
        if linkage is None:
            constants = used_constants(ops)
            self.type_ids = TypeIds(classes, [*ops, *constants])
            has_hashes = any(isinstance(op, obj.IdentityHashOp) for op in ops)
            self.type_id_bits = type_id_bits(module) if has_hashes else None
        else:
            constants = [op for op in module.ops if isinstance(op, obj.ConstantOp)]
            self.type_ids = SharedTypeIds(classes, [*ops, *constants], linkage)
            self.type_id_bits = linkage.id_bits
        self.static_data = StaticData(constants, self.symbols, self.type_ids, linkage)
        if self.type_id_bits is not None and self.type_ids.count >> self.type_id_bits:
            raise Unsupported("it has too many types of array to leave room for identity hashes")
        self.addressed = {
            op.global_name.string_value() for op in ops if isinstance(op, llvm.AddressOfOp)
        }
        self.field_offsets = {
            field: offset
            for class_op in classes
            for field, offset in zip(class_op.all_fields(), field_offsets(class_op), strict=True)
        }
        self._views_bytes_as_references = any(
            isinstance(op, memref.ViewOp) and self._may_hold_objects(op.result.type.element_type)
            for op in ops
        )
        self.needs_type_table = False
        self._helpers: dict[object, str] = {}

    def is_scanned(self, element_type: Attribute) -> bool:
        """Returns whether the collector must scan a buffer of these."""
        if self.linkage is not None:
            return (
                self.linkage.scans_bytes if element_type == i8 else holds_references(element_type)
            )
        if element_type == i8:
            return self._views_bytes_as_references
        return self._may_hold_objects(element_type)

    def _may_hold_objects(self, type: Attribute) -> bool:
        """Returns whether the type may lead to an object. A pointer may, if there are any."""
        if isinstance(type, llvm.LLVMPointerType):
            return bool(self.type_ids.classes or self.type_ids.arrays)
        return holds_references(type)

    def helper(self, stem: str, define: Callable[[str], None], variant: object = None) -> str:
        """Returns the name of a symbol that `define` adds to the module when it is first wanted."""
        if (stem, variant) not in self._helpers:
            self._helpers[stem, variant] = self.symbols.fresh(stem)
            define(self._helpers[stem, variant])
        return self._helpers[stem, variant]


class Lowering(LLVMBuilder):
    """Builds a function from its source. `b[value]` is what a value of the source has become."""

    def __init__(
        self,
        program: ModuleFacts,
        source: func.FuncOp | llvm.FuncOp,
        parameters: Sequence[Attribute],
    ):
        super().__init__(program.symbols, parameters)
        self.program = program
        self.loop_forest = LoopForest.of_blocks(source.body)
        self.cold = _cold_blocks(self.loop_forest.order)
        self.op: Operation = source
        self.values: dict[SSAValue, SSAValue] = {}
        self.blocks: dict[Block, Block] = {}
        self.slot_addresses: dict[Slot, SSAValue] = {}
        self.null_checked: set[SSAValue] = set()
        """The references that the current block of the source has already checked."""

    def __getitem__(self, value: SSAValue) -> SSAValue:
        if value not in self.values:
            raise Unsupported("it uses a value whose definition does not dominate it")
        return self.values[value]

    def each(self, values: Sequence[SSAValue]) -> list[SSAValue]:
        return [self[value] for value in values]

    def scalars(self, op: Operation) -> list[SSAValue]:
        """Returns the operands of an op whose rule does not extend to vectors."""
        for type in op.operand_types:
            if isinstance(type, VectorType):
                raise Unsupported(f"it is not supported on {type}")
        return self.each(op.operands)

    def data_slot(self, type: Attribute, alignment: int = WORD_BYTES) -> SSAValue:
        """Returns a slot for objects or a buffer, which may stay partly or wholly unused.

        The words of dead frames would show there, and keep what they point to alive. So it starts
        as zero if that costs little beside the call. LLVM drops what is sure to be overwritten.
        """
        slot, size = self.slot(type, alignment), size_of(type)
        if size <= (_CLEARED_BYTES_WITH_LOOPS if self.loop_forest.loops else _CLEARED_BYTES):
            self.clear_on_entry(slot, size)
        return slot

    def count_allocation(self, size: SSAValue) -> None:
        self.runtime("count_allocation", size)
        if (index := self.program.tally_indices.get(self.op)) is not None:
            self.runtime("tally", index, size)

    def allocate_on_heap(self, size: SSAValue, type_id: SSAValue, *, is_padded: bool) -> SSAValue:
        """Returns zeroed memory, uncounted. If padded, a pointer to its end keeps it alive."""
        self.program.needs_type_table = True
        return self.runtime_value("alloc", ptr, size, type_id, self.integer(int(is_padded), i1))

    def message(self, cause: str, *, has_numbers: bool = False) -> SSAValue:
        """Returns the line that reports an error at the current op, as `fail` takes it."""
        place, cause = (text.replace("%", "%%") for text in (error_line("", self.op), cause))
        line = place + (cause.replace("{}", "%lld") if has_numbers else cause)
        # As the interpreter's error is shown. A null would end the message early.
        return self.text(line.replace("\0", r"\x00").encode(errors="backslashreplace") + b"\0")

    def require(self, condition: SSAValue, cause: str, *numbers: Operand) -> None:
        """Stops the program unless `condition` holds. Each `{}` in `cause` shows a number."""
        self.branch(condition, passed := Block(), failed := Block())
        self.enter(failed)
        self.fail(self.message(cause, has_numbers=bool(numbers)), *numbers)
        self.enter(passed)

    def check(self, condition: Callable[[], SSAValue], cause: str, *numbers: Operand) -> None:
        """Stops the program as `require` does, unless checks are off."""
        if self.program.checks:
            self.require(condition(), cause, *numbers)


def _cold_blocks(order: Sequence[Block]) -> set[Block]:
    """Returns the blocks that are marked cold, and those that only jump to one."""
    cold: set[Block] = set()
    for block in reversed(order):
        leads_to_cold = isinstance(end := block.last_op, cf.BranchOp) and end.successor in cold
        if leads_to_cold or any(isinstance(op, obj.ColdOp) for op in block.ops):
            cold.add(block)
    return cold


Lowered = SSAValue | Sequence[SSAValue] | None
"""What an op's results become."""

_Rule = TypeVar("_Rule", bound=Callable[[Lowering, Any], Lowered])


class Rules(dict[type[Operation], Callable[[Lowering, Any], Lowered]]):
    def lowers(self, *kinds: type[Operation]) -> Callable[[_Rule], _Rule]:
        def register(rule: _Rule) -> _Rule:
            self.update(dict.fromkeys(kinds, rule))
            return rule

        return register
