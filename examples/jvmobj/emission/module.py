"""Puts the module together: the functions, and the declarations that their ops name."""

from collections import defaultdict
from collections.abc import Iterable

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, i32
from xdsl.ir import Operation

from xdsl_escape.dialects import obj

from ..analysis.program import Program
from ..constants import Array, Instance
from ..instructions import Dispatch
from ..model import Class, Field, Method, Number
from .builder import Builder, number_attribute
from .data import fill
from .functions import emit_functions
from .symbols import Entity, Symbols, cell_type

MethodTables = defaultdict[Class, dict[Dispatch, Method]]


def emit_module(program: Program) -> ModuleOp:
    symbols = Symbols(program.root)
    functions = emit_functions(program, symbols)
    ops = [op for function in functions.values() for op in function.walk()]
    named = _named_by(ops, symbols)
    statics = [each for each in named if isinstance(each, Field)]
    constants = [each for each in named if isinstance(each, Instance | Array)]
    emit = Builder("start", [])
    first, later = emit.fork(emit.compare(emit(obj.LoadGlobalOp("started", i32)), "eq", 0))
    emit.enter([first])
    emit.add(obj.StoreGlobalOp(emit.number(1, i32), "started"))
    values = {
        f: v
        for f in statics
        if isinstance(v := program.initialisation.initial_value(f), Instance | Array)
        and f in program.reachability.read_fields
    }
    fill(emit, symbols, values, constants, program.reachability.read_fields)
    emit.enter([emit.leave(), later])
    emit.end(func.ReturnOp())
    start = func.FuncOp("start", ((), ()), emit.finish(), "private")
    entry = functions[program.root].body.blocks[0]
    entry.insert_op_before(func.CallOp("start", [], []), entry.first_op)
    named |= _named_by(start.walk(), symbols)

    selectors = dict.fromkeys(op.method.data for op in ops if isinstance(op, obj.InvokeOp))
    tables = _method_tables(program, [symbols.dispatches[each] for each in selectors])
    used = [each for each in (*named, *tables) if isinstance(each, Class)]
    classes = dict.fromkeys(base for each in used for base in reversed(each.lineage))
    return ModuleOp(
        [
            *(_declare_class(program, symbols, each, tables[each]) for each in classes),
            *(_declare_global(program, symbols, each) for each in statics),
            *(obj.GlobalOp(symbols[each], obj.ref) for each in constants),
            obj.GlobalOp("started", i32),
            start,
            *functions.values(),
        ]
    )


def _named_by(ops: Iterable[Operation], symbols: Symbols) -> dict[Entity, None]:
    names = (
        each for op in ops for each in op.properties.values() if isinstance(each, SymbolRefAttr)
    )
    return dict.fromkeys(symbols.entities.get(name.root_reference.data) for name in names)


def _method_tables(program: Program, calls: list[Dispatch]) -> MethodTables:
    """Returns each class's own bindings: where a method is declared, and where it is overridden."""
    tables: MethodTables = defaultdict(dict)
    for call in calls:
        targets = program.reachability.targets[call]
        for target in targets.values():
            if not target.owner.is_interface:
                tables[target.owner][call] = target
        # This adds default methods, and undoes what only looks like an override.
        for receiver in sorted(targets, key=lambda each: len(each.lineage)):
            bound = (
                tables[each][call] for each in receiver.lineage if call in tables.get(each, ())
            )
            if next(bound, None) is not targets[receiver]:
                tables[receiver][call] = targets[receiver]
    return tables


def _declare_class(
    program: Program, symbols: Symbols, declared: Class, table: dict[Dispatch, Method]
) -> Operation:
    used = program.reachability.used_fields
    fields = [
        obj.FieldOp(symbols.field_name(each), cell_type(each.descriptor))
        for each in declared.fields.values()
        if each in used and not each.is_static
    ]
    methods = [obj.MethodOp(symbols.selector(call), symbols[to]) for call, to in table.items()]
    base = None if declared.base is None else symbols[declared.base]
    return obj.ClassOp(symbols[declared], [*fields, *methods], extends=base)


def _declare_global(program: Program, symbols: Symbols, field: Field) -> Operation:
    initial, type = program.initialisation.initial_value(field), cell_type(field.descriptor)
    value = number_attribute(initial.value, type) if isinstance(initial, Number) else None
    return obj.GlobalOp(symbols[field], type, value)
