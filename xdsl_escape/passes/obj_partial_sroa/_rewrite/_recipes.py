"""Emits materialisations: in line if small or needed once, and otherwise as a function."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import IndexType, ModuleOp, SymbolRefAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import SymbolTable

from xdsl_escape.dialects.obj.symbols import lookup
from xdsl_escape.passes.obj_partial_sroa._plan.steps import Build, Recipe
from xdsl_escape.rewrite.builder import Builder, Constants
from xdsl_escape.rewrite.ssa import Variable

# Anything shorter reads better in line, where later passes can see it.
_SMALLEST_SHARED = 6
_STEM = "obj.rebuild"


class Maker(NamedTuple):
    """The allocation of one object of a `Build`, and the call to it if it is in a function."""

    result: SSAValue
    call: Operation | None


class Recipes:
    """The builds of one draft. Each starts as a call, until all uses of its recipe are known."""

    def __init__(self, root: Region):
        self._uses = defaultdict[Recipe, list[tuple[func.CallOp, Build]]](list)
        self._functions: dict[Recipe, tuple[Block, int]] = {}
        self.makers: dict[Variable, Maker] = {}
        """The maker of each output of each build, once finished."""
        table = root.parent
        while table is not None and not table.has_trait(SymbolTable, value_if_unregistered=False):
            table = table.parent_op()
        self._module = table if isinstance(table, ModuleOp) else None

    def call(
        self, builder: Builder, build: Build, inputs: Sequence[SSAValue]
    ) -> Sequence[SSAValue]:
        types = [output.type for output in build.outputs]
        # It is asked what it means before the name of its callee is chosen.
        op = builder.insert(func.CallOp(_STEM, inputs, types))
        self._uses[build.recipe].append((op, build))
        if build.recipe not in self._functions:
            self._functions[build.recipe] = _function_body(build, op)
        return op.results

    def costs(self) -> list[tuple[Sequence[Operation], int]]:
        """Returns the sites that each recipe serves, and the ops that it needs beyond its calls."""
        costs: list[tuple[Sequence[Operation], int]] = []
        for recipe, uses in self._uses.items():
            size = self._functions[recipe][1]
            sites = [site for _, build in uses for site in build.sites]
            costs.append((sites, size + 1 if self._is_shared(recipe) else (size - 1) * len(uses)))
        return costs

    def finish(self, constants: Constants, made: list[Operation]) -> None:
        for recipe, uses in self._uses.items():
            if self._is_shared(recipe):
                callee = self._define(recipe, uses[0][0])
                end = self._functions[recipe][0].last_op
                assert end is not None
                for op, build in uses:
                    op.callee = callee
                    self._note(build, end.operands, op)
                continue
            for op, build in uses:
                builder = Builder(constants, op.location, made)
                objects = _emit(builder, build, op.operands)
                Rewriter.insert_op(builder.ops, InsertPoint.before(op))
                Rewriter.replace_op(op, [], objects)
                self._note(build, objects, None)

    def _note(self, build: Build, objects: Sequence[SSAValue], call: Operation | None) -> None:
        for output, result in zip(build.outputs, objects, strict=True):
            self.makers[output] = Maker(result, call)

    def _is_shared(self, recipe: Recipe) -> bool:
        is_large = self._functions[recipe][1] >= _SMALLEST_SHARED
        return is_large and len(self._uses[recipe]) > 1 and self._module is not None

    def _define(self, recipe: Recipe, call: func.CallOp) -> SymbolRefAttr:
        assert self._module is not None
        names = (f"{_STEM}.{number}" for number in count(len(self._module.ops)))
        name = next(name for name in names if lookup(call, name) is None)
        signature = call.operand_types, call.result_types
        function = func.FuncOp(name, signature, Region(self._functions[recipe][0]), "private")
        function.location = call.location
        self._module.body.block.add_op(function)
        return SymbolRefAttr(name)


def _function_body(build: Build, call: func.CallOp) -> tuple[Block, int]:
    """Returns a body that builds the group, and how many of its ops count against the budget."""
    block = Block(arg_types=call.operand_types)
    builder = Builder(Constants(), call.location)
    objects = _emit(builder, build, block.args)
    size = len(builder.made)
    builder.insert(func.ReturnOp(*objects))
    block.add_ops(builder.ops)
    builder.constants.place(InsertPoint.at_start(block), call.location)
    return block, size


def _emit(builder: Builder, build: Build, inputs: Sequence[SSAValue]) -> list[SSAValue]:
    """Allocates the group, closes its cycles and retakes its locks."""
    remaining = iter(inputs)
    objects: list[SSAValue] = []
    depths: list[int | SSAValue] = []
    for member, site in zip(build.recipe, build.sites, strict=True):
        builder.location = site.location
        values: list[SSAValue | None] = []
        for place, link in zip(member.shape.positions, member.links, strict=True):
            if link is None:
                value = next(remaining)
                is_fresh = builder.constants.is_fresh_value(value, zeroed=member.shape.zeroed)
                values.append(None if is_fresh else value)
            elif link < len(objects):
                values.append(build.recipe[link].shape.view(builder, objects[link], place.type))
            else:
                values.append(None)
        objects.append(member.shape.build(builder, values))
        objects[-1].name_hint = site.results[0].name_hint
        depths.append(next(remaining) if member.lock_depth is None else member.lock_depth)

    for index, member in enumerate(build.recipe):
        builder.location = build.slots[index].site.location
        for place, link in zip(member.shape.positions, member.links, strict=True):
            if link is not None and link >= index:
                target = build.recipe[link].shape.view(builder, objects[link], place.type)
                member.shape.store(builder, objects[index], place, target)
        if isinstance(depth := depths[index], int):
            for _ in range(depth):
                member.shape.lock(builder, objects[index])
        else:
            body = builder.nested()
            member.shape.lock(body, objects[index])
            body.insert(scf.YieldOp())
            block = Block(body.ops, arg_types=[IndexType()])
            builder.insert(scf.ForOp(builder.index(0), depth, builder.index(1), [], block))
    return objects
