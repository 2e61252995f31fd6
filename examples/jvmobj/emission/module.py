"""Puts the module together: the functions, and the declarations that their ops name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from xdsl.dialects.builtin import ArrayAttr, ModuleOp, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.utils.hints import isa

from xdsl_escape.dialects import obj

from ..analysis.program import Program
from ..constants import Array, Instance
from ..model import Class, Field, Method
from .data import declare_constant, declare_static, fields_of
from .functions import emit_functions
from .symbols import Entity, Symbols, cell_type

MethodTables = defaultdict[Class, dict[str, Method]]


def emit_module(program: Program) -> ModuleOp:
    symbols = Symbols(program.root)
    functions = emit_functions(program, symbols)
    ops = [op for function in functions.values() for op in function.walk()]
    named: dict[Entity, None] = {}
    data: list[Operation] = []
    pending = list(_named_by(ops, symbols))
    for entity in pending:
        if entity in named:
            continue
        named[entity] = None
        if isinstance(entity, Field | Instance | Array):
            if isinstance(entity, Field):
                data.append(declare_static(program, symbols, entity))
            else:
                data.append(declare_constant(program, symbols, entity))
            pending += _named_by(data[-1:], symbols)
    selectors = dict.fromkeys(op.method.data for op in ops if isinstance(op, obj.InvokeOp))
    tables = _method_tables({each: symbols.targets[each] for each in selectors})
    used = [each for each in (*named, *tables) if isinstance(each, Class)]
    # An interface is declared only if something tests for it.
    interfaces = [each for each in used if each.is_interface]
    classes = dict.fromkeys(
        base for each in used if not each.is_interface for base in reversed(each.lineage)
    )
    return ModuleOp(
        [
            *(obj.InterfaceOp(symbols[each]) for each in interfaces),
            *(_declare_class(program, symbols, each, tables[each], interfaces) for each in classes),
            # xDSL searches from the top for each callee, so the many constants come last.
            *functions.values(),
            *data,
        ]
    )


def _named_by(ops: Iterable[Operation], symbols: Symbols) -> Iterator[Entity]:
    for op in ops:
        for attribute in op.properties.values():
            for each in attribute.data if isa(attribute, ArrayAttr[Attribute]) else [attribute]:
                if isinstance(each, SymbolRefAttr):
                    yield symbols.entities[each.root_reference.data]


def _method_tables(selectors: dict[str, dict[Class, Method]]) -> MethodTables:
    """Returns each class's own bindings: where a method is declared, and where it is overridden."""
    tables: MethodTables = defaultdict(dict)
    for selector, targets in selectors.items():
        for target in targets.values():
            if not target.owner.is_interface:
                tables[target.owner][selector] = target
        # This adds default methods, and undoes what only looks like an override.
        for receiver in sorted(targets, key=lambda each: len(each.lineage)):
            bound = (tables.get(each, {}).get(selector) for each in receiver.lineage)
            if next(filter(None, bound), None) is not targets[receiver]:
                tables[receiver][selector] = targets[receiver]
    return tables


def _declare_class(
    program: Program,
    symbols: Symbols,
    declared: Class,
    table: dict[str, Method],
    interfaces: list[Class],
) -> Operation:
    is_immutable, base = program.reachability.is_immutable, declared.base
    fields = [
        obj.FieldOp(
            symbols.field_name(each), cell_type(each.descriptor), immutable=is_immutable(each)
        )
        for each in fields_of(program, declared)
        if each.owner is declared
    ]
    methods = [obj.MethodOp(selector, symbols[target]) for selector, target in table.items()]
    added = (each for each in interfaces if declared.is_a(each) and not (base and base.is_a(each)))
    return obj.ClassOp(
        symbols[declared],
        [*fields, *methods],
        extends=None if base is None else symbols[base],
        implements=[symbols[each] for each in added],
    )
