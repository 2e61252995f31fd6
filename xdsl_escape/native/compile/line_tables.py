# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
# pyright: reportAttributeAccessIssue=false
"""Gives each instruction its place in the source, from which LLVM makes DWARF line tables.

    obj.load  loc(callsite(mark<get>[2:3] at mark<main>[7:5]))
    =>
    load i64, ptr %p, !dbg !1      !1 = !DILocation(line: 2, column: 3, scope: !get, inlinedAt: !2)
                                   !2 = !DILocation(line: 7, column: 5, scope: !main)

So what our inliner has done looks as LLVM's own work does, and LLVM adds to it. There is nothing
but metadata here, and no variable is described, so the code stays the same.
"""

import os
from typing import Any

from llvmlite import ir
from xdsl.dialects import llvm
from xdsl.dialects.builtin import ModuleOp

from xdsl_escape.native.compile.instructions import Translation, instructions_of
from xdsl_escape.support.errors import Position, find_position
from xdsl_escape.support.messages import printable
from xdsl_escape.support.source_frames import (
    SourceFrame,
    SourceFrames,
    SourceFunction,
    source_function,
)

_DWARF_VERSION = 4
"""GNU as 2.40 rejects LLVM's version 5 on RISC-V, and addr2line misreads it elsewhere."""

_INT = ir.IntType(32)
_WARNING, _MAXIMUM = _INT(2), _INT(7)
"""What LLVM does with a flag of the module when it links two."""


class _Node(ir.DIValue):
    """A node that is known by identity. llvmlite would hash the whole chain of its callers."""

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)


class LineTables:
    """The debug information of one module, whose sources are marked."""

    def __init__(self, module: ModuleOp):
        places = filter(None, map(find_position, (module, *module.ops)))
        self._nowhere = Position(next((place.file for place in places), "<module>"), 0, 0)
        self._frames = SourceFrames()
        self._unit: _Node | None = None
        self._shared: dict[object, _Node] = {}

    def describe(self, op: llvm.FuncOp, function: ir.Function, made: Translation) -> None:
        source = source_function(op)
        scope = self._define(function, source)
        start = self._location(source and source.position, scope, None)
        unknown = self._location(None, scope, None)
        locations: dict[SourceFrame | None, _Node] = {}

        def location_of(innermost: SourceFrame) -> _Node:
            for frame in innermost.missing_from(locations):
                if frame.inlined_at is None and frame.function == source:
                    locations[frame] = self._location(frame.position, scope, None)
                else:
                    # A pass may have moved the op out of its function, and through no one call.
                    caller = locations.get(frame.inlined_at, unknown)
                    inlined = self._inlined(function.module, frame)
                    locations[frame] = self._location(frame.position, inlined, caller)
            return locations[innermost]

        for inner, instructions in made.items():
            if (frame := self._frames.of(inner)) is not None:
                location = location_of(frame)
            elif inner.location is op.location:
                location = start
            else:
                continue
            for instruction in instructions:
                instruction.set_metadata("dbg", location)

    def finish(self, module: ir.Module) -> None:
        """Describes the thunks and calls that are not from the source.

        LLVM loses the lines of whatever it inlines into a function or a call that has none.
        """
        for function in (function for function in module.functions if function.blocks):
            scope = function.metadata.get("dbg") or self._define(function, None)
            unknown = self._location(None, scope, None)
            for instruction in instructions_of(function):
                if isinstance(instruction, ir.CallInstr):
                    instruction.metadata.setdefault("dbg", unknown)

    def _define(self, function: ir.Function, source: SourceFunction | None) -> _Node:
        named = source or SourceFunction(function.name, None)
        scope = self._subprogram(function.module, named, is_artificial=source is None)
        function.set_metadata("dbg", scope)
        return scope

    def _inlined(self, module: ir.Module, frame: SourceFrame) -> _Node:
        function = frame.function
        if function.position is None and frame.position is not None:
            function = function._replace(position=Position(frame.position.file, 0, 0))
        if function not in self._shared:
            self._shared[function] = self._subprogram(module, function, is_artificial=False)
        return self._shared[function]

    def _subprogram(
        self, module: ir.Module, function: SourceFunction, *, is_artificial: bool
    ) -> _Node:
        position = function.position or self._nowhere
        file, line = self._file(module, position.file), _bounded(position.line, 32)
        return _node(
            module,
            "distinct DISubprogram",
            name=printable(function.name) or '""',
            scope=file,
            file=file,
            line=line,
            scopeLine=line,
            type=module.add_debug_info("DISubroutineType", {"types": []}),
            flags=ir.DIToken("DIFlagArtificial") if is_artificial else 0,
            spFlags=ir.DIToken("DISPFlagDefinition | DISPFlagOptimized | DISPFlagLocalToUnit"),
            unit=self._compile_unit(module),
        )

    def _location(self, position: Position | None, scope: _Node, inlined_at: _Node | None) -> _Node:
        module = scope.parent
        file = position and self._file(module, position.file)
        if file is not None and file is not dict(scope.operands)["file"]:
            if (key := (scope, file)) not in self._shared:
                fields = {"scope": scope, "file": file, "discriminator": 0}
                self._shared[key] = _node(module, "DILexicalBlockFile", **fields)
            scope = self._shared[key]
        _, line, column = position or self._nowhere
        line, column = _bounded(line, 32), _bounded(column, 16)
        return _node(
            module, "DILocation", line=line, column=column, scope=scope, inlinedAt=inlined_at
        )

    def _file(self, module: ir.Module, name: str) -> _Node:
        if name not in self._shared:
            fields = {"filename": _path(name), "directory": _path(os.getcwd())}
            self._shared[name] = _node(module, "DIFile", **fields)
        return self._shared[name]

    def _compile_unit(self, module: ir.Module) -> _Node:
        if self._unit is None:
            self._unit = _node(
                module,
                "distinct DICompileUnit",
                language=ir.DIToken("DW_LANG_C99"),  # Tools take its names as they are.
                file=self._file(module, self._nowhere.file),
                producer="xdsl-escape",
                isOptimized=True,
                # With line tables alone, gdb would know a function by its symbol if by anything.
                emissionKind=ir.DIToken("FullDebug"),
                nameTableKind=ir.DIToken("None"),
            )
            module.add_named_metadata("llvm.dbg.cu", self._unit)
            flags = (_MAXIMUM, "Dwarf Version", _DWARF_VERSION), (_WARNING, "Debug Info Version", 3)
            for behaviour, name, value in flags:
                module.add_named_metadata("llvm.module.flags", [behaviour, name, _INT(value)])
        return self._unit


def _node(module: ir.Module, kind: str, **fields: Any) -> _Node:
    plain = kind.removeprefix("distinct ")
    return _Node(module, plain != kind, plain, fields.items(), str(len(module.metadata)))


def _bounded(number: int, bits: int) -> int:
    """Returns the line or column, or the zero that stands for none if it does not fit."""
    return number if 0 <= number < 2**bits else 0


def _path(name: str) -> ir.DIToken:
    """Returns the bytes of a path as a string of LLVM IR. A path need not be UTF-8."""
    data = os.fsencode(name.replace("\0", r"\x00") or "<unnamed>")
    return ir.DIToken('"' + "".join(f"\\{byte:02X}" for byte in data) + '"')
