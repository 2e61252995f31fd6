"""A guest whose code comes in units, which are linked one by one while it runs.

Linking a unit changes nothing that running code can see, and adopting it cannot be refused. The
units share the heap, the types and the data. None is unloaded, since frames may still be in it.
"""

import ctypes
from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass

from xdsl.dialects import func, llvm, memref
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation, Region

from xdsl_escape.dialects import obj
from xdsl_escape.dialects.obj import failures
from xdsl_escape.native.compile.compiler import SERIALS_TAKEN
from xdsl_escape.native.compile.marshalling import Marshaller
from xdsl_escape.native.compile.translate import is_definition
from xdsl_escape.native.jit._guest_code import GuestCode, callbacks_of, taking_references
from xdsl_escape.native.jit._host import exports_of
from xdsl_escape.native.jit._loader import Image
from xdsl_escape.native.jit._occupancy import Occupancy
from xdsl_escape.native.jit._shared_types import SharedTypes
from xdsl_escape.native.jit._unit_code import FINDER, UnitCode, compile_base, compile_unit
from xdsl_escape.native.jit.guest import Guest
from xdsl_escape.native.jit.units import REPORTER, Unit
from xdsl_escape.passes.convert_obj_to_llvm.c_interface import c_interface_name
from xdsl_escape.passes.convert_obj_to_llvm.linkage import Linkage, byte_views
from xdsl_escape.passes.convert_obj_to_llvm.symbols import (
    REGISTER_ROOTS,
    RUNTIME_PREFIX,
    TYPES,
    symbol_of,
)
from xdsl_escape.support.errors import Position, UserError, error_line
from xdsl_escape.support.graphs import nested_ops
from xdsl_escape.support.heap_options import HeapOptions
from xdsl_escape.support.xdsl_versions import require_native_code


@dataclass(frozen=True)
class LinkedUnit:
    image: Image
    code: UnitCode
    classes: Sequence[obj.ClassOp]
    public: Mapping[str, Marshaller]
    data: Mapping[str, int]
    flags: Mapping[str, int]

    def address_of(self, function: str) -> int:
        return self.image.addresses[self.code.exports[function]]


class ExtensibleGuest(Guest):
    def __init__(
        self,
        first: ModuleOp,
        callbacks: Collection[str],
        find_rest: Callable[[int], int],
        find_site: Callable[[int], Position | None],
        *,
        heap: HeapOptions,
        libraries: Sequence[str],
        count: bool,
    ):
        """Starts with no code. The first module only settles what the collector must scan."""
        require_native_code()
        self.loaders: Collection[str] = ()
        """The callbacks after which every frame tests its flag."""
        self._find_rest, self._find_site = find_rest, find_site
        self._heap, self._is_counting = heap, count
        self._scans_bytes = bool(byte_views(nested_ops(first)))
        self._scans_libraries = bool(libraries or taking_references(first.ops, callbacks))
        self._types = SharedTypes(sum(isinstance(op, obj.ClassOp) for op in first.ops))
        self._occupancy = Occupancy()
        self._is_ruined = False
        self._numbers: dict[str, int] = {}
        self._data: dict[str, int] = {}
        self._slots = defaultdict[str, ctypes.c_uint64](ctypes.c_uint64)
        self._newest: dict[str, tuple[int, Marshaller]] = {}
        """The address by which Python calls each function, and the cells that its code takes."""
        base = compile_base(heap, count=count, scans_libraries=self._scans_libraries)
        super().__init__(
            GuestCode(base, {}, {}, {}),
            lambda _: None,
            heap=heap,
            libraries=libraries,
            imports={TYPES: self._types.table_address},
            exports=[SERIALS_TAKEN, *exports_of("program")],
        )
        self.loaded.keep(self._types)

    @contextmanager
    def alone(self) -> Generator[None]:
        """Keeps all other calls out, or raises if some frame could not survive a load."""
        self._begin()
        try:
            with self._occupancy.alone():
                yield
        finally:
            self._end()

    def compiling(self) -> AbstractContextManager[None]:
        """Keeps other threads from compiling, and from starting a call."""
        return self._occupancy.compiling()

    @contextmanager
    def switching(self) -> Generator[None]:
        """Closes the program if a switch to new code is cut short, as by Ctrl-C."""
        try:
            yield
        except BaseException:
            self._is_ruined = True
            self.close()
            raise

    def link(self, unit: Unit, callbacks: Collection[str], new: Sequence[Operation]) -> LinkedUnit:
        """Compiles and consumes the unit. `new` are the symbols of a module that comes with it."""
        self._refuse_unscanned(new, callbacks)
        symbols = {name: op for op in unit.module.ops if (name := symbol_of(op)) is not None}
        declarations = {name: op.clone_without_regions() for name, op in symbols.items()}
        data = [name for name, op in symbols.items() if _is_data(op)]
        types = [n for n, op in symbols.items() if isinstance(op, obj.ClassOp | obj.InterfaceOp)]
        names = {name: self._symbol("shared", name) for name in (*data, *types)}
        names |= {name: self._symbol("import", name) for name in (*unit.imports, *unit.resumptions)}
        classes = [op for op in new if isinstance(op, obj.ClassOp)]
        linkage = Linkage(
            names,
            self._data,
            self._types.ids_with(classes),
            self._types.array_id,
            self._types.first_array,
            self._types.id_bits,
            self._scans_bytes,
        )
        own = [name for name in data if name not in self._data]
        code = compile_unit(
            unit,
            linkage,
            own,
            lambda name: self._symbol("slot", name),
            self._number_callback,
            callbacks_of(unit.module, callbacks),
            self._heap,
            count=self._is_counting,
        )

        imports = {names[name]: self._data[name] for name in data if name in self._data}
        imports |= {names[name]: self._types.instances_address(name) for name in types}
        for name in (*unit.imports, *unit.replaceable):
            imports[self._symbol("slot", name)] = ctypes.addressof(self._slots[name])
        exports = [*code.exports.values(), *(symbol for symbol, _ in code.entries.values())]
        exports += [*(names[name] for name in own), *[REGISTER_ROOTS] * code.has_roots]
        with self._naming_the_options():
            image = self.loaded.link(code.code, imports, exports, declarations.get)
        defined = {name: image.addresses[names[name]] for name in own}
        flags = {name: defined.pop(name) for name in unit.flags}
        written = (func.FuncOp(name, type, Region()) for name, type in unit.public.items())
        public = {op.sym_name.data: Marshaller(op) for op in written}
        return LinkedUnit(image, code, classes, public, defined, flags)

    def adopt(self, linked: LinkedUnit) -> None:
        """Makes the unit's functions the ones that are called from now on."""
        addresses = linked.image.addresses
        self.loaded.keep(linked.image)
        self._types.add(linked.classes)
        self._data |= linked.data
        if linked.code.has_roots:
            self.loaded.call(addresses[REGISTER_ROOTS])
        for name in linked.code.exports:
            self._slots[name].value = linked.address_of(name)
        entries = linked.code.entries.items()
        self._newest |= {name: (addresses[symbol], cells) for name, (symbol, cells) in entries}
        self._public.update(linked.public)

    def check_externals(self, module: ModuleOp, names: Collection[str]) -> None:
        """Raises unless Python can stand for each function of the module that has such a name."""
        callbacks_of(module, names)

    def require_in_libraries(self, declaration: Operation) -> None:
        """Raises unless a library defines what the op declares, or that may be absent."""
        is_llvm = isinstance(declaration, llvm.FuncOp | llvm.GlobalOp)
        name = c_interface_name(declaration) or symbol_of(declaration)
        if name is not None and not (is_llvm and declaration.linkage.linkage.data == "extern_weak"):
            with self._naming_the_options():
                self.loaded.require(name, declaration)

    def invalidate(self, flag: int | None) -> None:
        if flag is not None:
            ctypes.c_bool.from_address(flag).value = False

    def _symbol(self, kind: str, name: str) -> str:
        return f"{RUNTIME_PREFIX}{kind}.{self._numbers.setdefault(name, len(self._numbers))}"

    def _number_callback(self, name: str, marshaller: Marshaller) -> int:
        self._numbered.append((name, marshaller))
        return len(self._numbered) - 1

    def _refuse_unscanned(self, new: Sequence[Operation], callbacks: Collection[str]) -> None:
        """Raises for a place to keep references in, of which the collector has not been told."""
        for op in () if self._scans_libraries else taking_references(new, callbacks):
            cause = "a function of C that takes a reference must be declared by the first module"
            raise UserError(f"{cause}, unless the program has libraries", op)
        ops = (op for symbol in new for op in nested_ops(symbol))
        for op in () if self._scans_bytes else byte_views(ops):
            raise UserError(
                "a later module may view bytes as references only if the first does", op
            )

    def _run(self, name: str, cells: bytes) -> bytes:
        self._occupancy.enter()
        try:
            address, marshaller = self._newest[name]
            # A module that is loaded meanwhile may be the first to print.
            with nullcontext() if self.loaded.may_print else self._printing_later():
                cells = self._run_entry(address, cells.ljust(marshaller.block_bytes, b"\0"))
        finally:
            self._occupancy.leave()
        if len(marshaller.outputs) > len(self._public[name].outputs):
            *_, thrown, site = marshaller.decode(marshaller.outputs, cells)
            if thrown:
                raise self._uncaught(int(thrown), int(site))
        return cells

    @contextmanager
    def _printing_later(self) -> Generator[None]:
        try:
            yield
        finally:
            self._flush_c()

    def _answer(self, name: str, marshaller: Marshaller, cells: bytes) -> tuple[bytes, object]:
        if name == REPORTER:
            raise self._uncaught(*map(int, marshaller.decode(marshaller.inputs, cells)))
        if name == FINDER:
            (number,) = marshaller.decode(marshaller.inputs, cells)
            return marshaller.encode(marshaller.outputs, [self._find_rest(int(number))]), None
        if name in self.loaders:
            answer = self._occupancy.at_a_safepoint(super()._answer, name, marshaller, cells)
        else:
            answer = super()._answer(name, marshaller, cells)
        if self._is_ruined:
            raise UserError("the program is closed, as a load was interrupted")
        return answer

    def _uncaught(self, exception: int, site: int) -> UserError:
        class_op, position = self._types.class_at(exception), self._find_site(site)
        self.loaded.unpin(exception)
        error = UserError(cause := failures.uncaught(class_op and class_op.symbol))
        if position is not None:
            error.args = (f"{position}: {error_line(cause)}",)
        return error


def _is_data(op: Operation) -> bool:
    if isinstance(op, llvm.GlobalOp):
        return is_definition(op)
    return isinstance(op, obj.GlobalOp | obj.ConstantOp | memref.GlobalOp)
