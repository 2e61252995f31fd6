"""Unknown code: parts of a program that run like any other, but that the passes cannot see.

A function with the attribute `unknown = "call"` becomes a declaration. With `unknown = "op"`, its
calls become ops with no model too. So does an `scf.for` whose counter is named `%unknown...`.
"""

from contextlib import contextmanager

from xdsl.dialects import func, scf, test
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Region
from xdsl.rewriter import Rewriter

from xdsl_escape.dialects import obj


class Unknown:
    """Leaves the module with its unknown code hidden."""

    def __init__(self, module):
        functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self._functions = {name: op for name, op in functions.items() if "unknown" in op.attributes}
        # Unknown code can only call what is public.
        ops = (op for function in self._functions.values() for op in function.walk())
        callees = {op.callee.string_value() for op in ops if isinstance(op, func.CallOp)}
        for name in callees - self._functions.keys():
            functions[name].sym_visibility = None
        self._hide(module)

    @contextmanager
    def revealed(self, module):
        for op in list(module.walk()):
            if isinstance(op, func.FuncOp) and op.sym_name.data in self._functions:
                Rewriter.erase_op(op)
            elif isinstance(op, test.TestOp) and op.regions:
                _replace(end := op.regions[0].block.last_op, scf.YieldOp(*end.operands))
                _replace(op, scf.ForOp(*op.operands[:3], op.operands[3:], _take_body(op)))
            elif isinstance(op, test.TestOp):
                _replace(op, func.CallOp(op.attributes["runs"].data, op.operands, op.result_types))
        module.body.block.add_ops(self._functions.values())
        yield
        self._hide(module)

    def _hide(self, module):
        for name, function in self._functions.items():
            declaration = func.FuncOp(name, function.function_type, Region(), "private")
            declaration.attributes.update(function.attributes)
            module.body.block.insert_op_before(declaration, function)
            function.detach()
        for op in list(module.walk()):
            if isinstance(op, func.CallOp) and self._is_op(name := op.callee.string_value()):
                _replace(op, test.TestOp(op.operands, op.result_types, {"runs": StringAttr(name)}))
            elif isinstance(op, scf.ForOp) and _may_hide(op):
                _replace(end := op.body.block.last_op, test.TestTermOp(end.operands))
                _replace(op, test.TestOp(op.operands, op.result_types, regions=[_take_body(op)]))

    def _is_op(self, name):
        return name in self._functions and self._functions[name].attributes["unknown"].data == "op"


def _may_hide(loop):
    """An exit cannot cross an op with no model."""
    return (loop.body.block.args[0].name_hint or "").startswith("unknown") and all(
        loop.is_ancestor(op.target()) for op in loop.walk() if isinstance(op, obj.ExitOp)
    )


def _take_body(op):
    return Rewriter.move_region_contents_to_new_regions(op.regions[0])


def _replace(old, new):
    new.location = old.location
    Rewriter.replace_op(old, new)
