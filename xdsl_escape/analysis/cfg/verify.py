"""A strict verifier: xDSL's checks, and those of dominance and of forwarded operands that it lacks.

It is linear in the size of the module, which `Operation.verify` is not.
"""

from collections.abc import Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Block, ErasedSSAValue, Operation, Region, SSAValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator

from xdsl_escape.analysis.calls.functions import signature_of
from xdsl_escape.analysis.cfg.flow_graph import FlowGraph, root_regions
from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.semantics import describe
from xdsl_escape.semantics.control import (
    Branches,
    Defines,
    OpaqueSuccessor,
    Receiver,
    RunsRegions,
    Sender,
)
from xdsl_escape.support.errors import UserError, find_position
from xdsl_escape.support.graphs import (
    Dominators,
    block_successors,
    children,
    nested_ops,
    post_order,
)
from xdsl_escape.support.messages import op_name

Fault = tuple[Operation, str]


def verify(module: ModuleOp, *, names_the_place: bool = False) -> None:
    """Raises a `UserError` for the first fault. Without a position, it always names the place."""
    for op, cause in _faults(module):
        place = _place_of(op) if names_the_place or find_position(op) is None else None
        raise UserError(cause if place is None else f"{cause} ({place})", op)


def _place_of(op: Operation) -> str | None:
    """Returns the op's place in its function, as in `in @f, at op 2 of ^exit`."""
    function = op.parent_op()
    while function is not None and function.get_attr_or_prop("sym_name") is None:
        function = function.parent_op()
    name = None if function is None else function.get_attr_or_prop("sym_name")
    if function is None or not isinstance(name, StringAttr):
        return None
    steps: list[str] = []
    while op is not function:
        block, region, owner = op.parent, op.parent_region(), op.parent_op()
        assert block is not None
        assert region is not None
        assert owner is not None
        step = f"op {block.get_operation_index(op) + 1}"
        if region.first_block is not region.last_block:
            number = region.get_block_index(block) + 1
            step += f" of ^{block.name_hint}" if block.name_hint else f" of block {number}"
        if (op := owner) is not function:
            which = f"region {op.regions.index(region) + 1} of " if len(op.regions) > 1 else ""
            step += f" in {which}the {op_name(op)}"
        steps.append(step)
    return f"in {SymbolRefAttr(name)}, at {' at '.join(steps)}"


def flow_graph_if_sound(root: Region) -> FlowGraph | None:
    """Returns the flow graph, or None for a region that is not in SSA form."""
    if any(_dominance_faults(root, ordered=True)):
        return None
    graph = FlowGraph(root)
    return None if any(_operand_faults(graph)) else graph


def _faults(module: ModuleOp) -> Iterator[Fault]:
    # Inner ops first, as in xDSL: an op's verifier may rely on those within it.
    for op in post_order([module], children):
        yield from _structure_faults(op)
        yield from _own_faults(op)
    roots = root_regions(module)[::-1]
    for root in roots:
        assert root.parent is not None
        if _is_isolated(root.parent):
            yield from _dominance_faults(root, ordered=_is_ordered(root.parent))
    for root in roots:
        yield from _operand_faults(FlowGraph(root))


def _structure_faults(op: Operation) -> Iterator[Fault]:
    if any(isinstance(operand, ErasedSSAValue) for operand in op.operands):
        yield op, f"{op_name(op)} uses an erased value"
    if op.next_op is not None and (
        op.successors or op.has_trait(IsTerminator, value_if_unregistered=False)
    ):
        yield op, f"{op_name(op)} must be the last op of its block"
    for successor in op.successors:
        if successor.parent is not op.parent_region():
            yield op, f"{op_name(op)} branches to a block of another region"
    for region in op.regions:
        if region.first_block is region.last_block and op.has_trait(NoTerminator):
            continue
        for block in region.blocks:
            if (last := block.last_op) is None:
                yield op, f"{op_name(op)} has an empty block"
            elif not last.has_trait(IsTerminator):
                yield last, f"{op_name(last)} ends a block but is not a terminator"


def _own_faults(op: Operation) -> Iterator[Fault]:
    if isinstance(op, func.CallOp):
        # The stock check scans the module for each call.
        callee = lookup(op, op.callee.root_reference.data)
        if isinstance(callee, func.FuncOp) and callee.function_type == signature_of(op):
            return
    if isinstance(op, ModuleOp):
        yield from _redefinitions(op)
    try:
        op.verify_()
    except Exception as error:  # Stock verifiers raise anything, IndexError included.
        if _is_isolated(op):
            yield from _uses_from_outside(op)
        cause = str(error).strip().splitlines()
        yield op, f"{op_name(op)}: {cause[0] if cause else 'malformed op'}"


def _uses_from_outside(isolated: Operation) -> Iterator[Fault]:
    """Yields the ops that use outer values. The stock check blames their function."""
    within = dict.fromkeys(op for child in children(isolated) for op in nested_ops(child))
    defined: set[SSAValue] = {result for op in within for result in op.results}
    for op in (isolated, *within):
        defined.update(arg for region in op.regions for b in region.blocks for arg in b.args)
    for op in within:
        for value in filter(lambda operand: operand not in defined, op.operands):
            cause = "using value defined out of its IsolatedFromAbove parent"
            yield op, f"{op_name(op)}: {cause}, a {isolated.name}: {_name(value)}"


def _name(value: SSAValue) -> str:
    return "a value" if value.name_hint is None else f"%{value.name_hint}"


def _redefinitions(module: ModuleOp) -> Iterator[Fault]:
    """Yields the second definition of each symbol. The stock check blames the module."""
    names: set[StringAttr] = set()
    for op in children(module):
        if isinstance(name := op.get_attr_or_prop("sym_name"), StringAttr):
            if name in names:
                yield op, f"{SymbolRefAttr(name)} is defined twice"
            names.add(name)


def _dominance_faults(root: Region, *, ordered: bool) -> Iterator[Fault]:
    """Yields the uses that are not dominated. With `ordered`, the root's ops have an order too.

    Ops that are isolated from above are not entered.
    """
    scopes = _Scopes(root)
    walks = [scopes.walk(root, ordered)]
    while walks:
        op = next(walks[-1], None)
        if op is None:
            walks.pop()
            continue
        for operand in op.operands:
            if not scopes.sees(operand):
                use = f"{op_name(op)} uses {_name(operand)}"
                yield op, f"{use}, whose definition does not dominate it"
        for successor in op.successors:
            if successor.prev_block is None:
                yield op, f"{op_name(op)} branches to the entry block of its region"
        if op.regions and not _is_isolated(op):
            walks += (scopes.walk(region, _is_ordered(op)) for region in reversed(op.regions))


def _is_isolated(op: Operation) -> bool:
    return op.has_trait(IsolatedFromAbove, value_if_unregistered=False)


def _is_ordered(op: Operation) -> bool:
    """Returns False of an op whose single block may be a graph region, which has no order."""
    return isinstance(describe(op), Defines | RunsRegions)


class _Scopes:
    def __init__(self, root: Region):
        self._passed: set[Operation] = set()
        self._current: dict[Region, Block] = {}
        self._unordered: set[Region] = set()
        self._dominators: dict[Region, Dominators[Block]] = {}
        self._outer: set[Region] = set()
        region = root
        while (region := region.parent_region()) is not None:
            self._outer.add(region)

    def walk(self, region: Region, ordered: bool) -> Iterator[Operation]:
        if region.first_block is None:
            return
        if region.first_block is not region.last_block:
            self._dominators[region] = Dominators(region.first_block, block_successors)
        elif not ordered:
            self._unordered.add(region)
        for block in region.blocks:
            self._current[region] = block
            for op in block.ops:
                yield op
                self._passed.add(op)
        del self._current[region]

    def sees(self, value: SSAValue) -> bool:
        owner = value.owner
        block = owner if isinstance(owner, Block) else owner.parent
        if block is None or (region := block.parent) is None:
            return False
        if region not in self._current:
            return region in self._outer
        if block is not self._current[region]:
            return self._dominators[region].dominates(block, self._current[region])
        return owner is block or owner in self._passed or region in self._unordered


def _operand_faults(graph: FlowGraph) -> Iterator[Fault]:
    for junction in graph.junctions:
        for edge in junction.edges:
            if isinstance(edge.sender, OpaqueSuccessor):
                continue
            for receiver in junction.receivers:
                yield from _mismatch(edge.sender, receiver)
    for block in graph.unreachable:
        if block.last_op is not None and isinstance(meaning := describe(block.last_op), Branches):
            for sender, target in zip(meaning.senders, block.last_op.successors, strict=True):
                yield from _mismatch(sender, Receiver(target))


def _mismatch(sender: Sender, receiver: Receiver) -> Iterator[Fault]:
    sent, expected = ([value.type for value in side.values] for side in (sender, receiver))
    if sent != expected:
        sent, expected = (", ".join(map(str, types)) for types in (sent, expected))
        yield sender.op, f"{op_name(sender.op)} forwards ({sent}), but ({expected}) is expected"
