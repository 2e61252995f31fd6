"""The driver: a Python file in, a module of `obj` IR out."""

import ast
from dataclasses import dataclass

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Operation

from xdsl_escape.dialects import obj

from .calls import result_types
from .declarations import Declarations
from .desugar import desugar
from .emitter import Emitter, constant_attribute
from .model import Class, Function, Global
from .rebuild import accessors
from .scope import Mode, Scope
from .source import Rejected, parse
from .speculation import ResumePoint, ResumePoints
from .statements import Statements

Version = tuple[Function, Mode]


@dataclass
class Compiled:
    module: ModuleOp
    file: str
    tree: ast.Module
    classes: list[Class]
    entry: Function
    resume_points: list[ResumePoint]


def compile_file(file: str, entry: str = "run", *, speculate: bool = False) -> Compiled:
    """Only `entry` can be called from outside. Raises `Rejected`."""
    try:
        return _compile(file, entry, Mode.SPECULATIVE if speculate else Mode.WRAPPING)
    except Rejected as rejected:
        raise rejected.in_file(file) from None
    except RecursionError:
        raise Rejected(None, "the program is nested too deeply").in_file(file) from None


def _compile(file: str, entry_name: str, mode: Mode) -> Compiled:
    tree = parse(file)
    desugar(tree)
    declarations = Declarations(tree)
    entry = _entry(declarations, entry_name)
    points = ResumePoints()
    if mode is Mode.SPECULATIVE and declarations.first_exception is not None:
        raise Rejected(declarations.first_exception, "speculative code may not use exceptions")

    # Wrapping code is all compiled, so that all is checked. Speculation takes only what it calls.
    first = declarations.functions if mode is Mode.WRAPPING else [entry]
    pending: list[Version] = [(function, mode) for function in first]
    functions: dict[Version, func.FuncOp] = {}
    for version in pending:
        if version not in functions:
            functions[version], callees = _function(file, declarations, *version, points)
            pending += [(callee, Mode.CHECKED) for callee in callees]
    functions[entry, mode].sym_visibility = None

    ops: list[Operation] = [_class(cls, list(functions)) for cls in declarations.classes]
    named = declarations.names.values()
    ops += [_global(each) for each in named if isinstance(each, Global) and not each.is_constant]
    ops += functions.values()
    resume_points = list(points.by_statement.values())
    if resume_points:
        ops += [point.declaration() for point in resume_points]
        ops += accessors(declarations.classes)
    return Compiled(ModuleOp(ops), file, tree, declarations.classes, entry, resume_points)


def _entry(declarations: Declarations, name: str) -> Function:
    entry = declarations.names.get(name)
    if not isinstance(entry, Function):
        raise Rejected(None, f"there is no function `{name}` to start at")
    if any(type.ir == obj.ref for type in (*entry.parameters.values(), entry.result)):
        raise Rejected(entry.node, f"the entry `{name}` must take and return numbers")
    return entry


def _function(
    file: str, declarations: Declarations, function: Function, mode: Mode, points: ResumePoints
) -> tuple[func.FuncOp, list[Function]]:
    """One version of the function, and the callees that it needs checked versions of."""
    inputs = [type.ir for type in function.parameters.values()]
    results = result_types(function, mode)
    emit = Emitter(file, function.node, inputs, results)
    emit.checks_throw = declarations.first_exception is not None
    scope = Scope(declarations, function, mode, emit)
    if mode is Mode.SPECULATIVE:
        emit.on_overflow = lambda: points.leave_for_python(scope)
    elif mode is Mode.CHECKED:
        emit.on_overflow = emit.abandon  # Its last result is then false.
    Statements(scope).function_body()

    op = func.FuncOp(mode.symbol(function.name), (inputs, results), emit.region, "private")
    if function.noinline:
        op.attributes["no_inline"] = UnitAttr()
    emit.locate(op)
    return op, scope.checked_callees


def _class(cls: Class, versions: list[Version]) -> obj.ClassOp:
    fields = [obj.FieldOp(f.name, f.type.ir) for f in cls.fields.values() if f.owner is cls]
    methods = [
        obj.MethodOp(mode.symbol(function.node.name), mode.symbol(function.name))
        for function, mode in versions
        if function.owner is cls and function.node.name != "__init__"
    ]
    return obj.ClassOp(cls.name, [*fields, *methods], extends=cls.base and cls.base.name)


def _global(variable: Global) -> obj.GlobalOp:
    initial = None if variable.initial is None else constant_attribute(variable.initial)
    return obj.GlobalOp(variable.name, variable.type.ir, initial)
