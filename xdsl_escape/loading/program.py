"""Loads a module: finds the code that it makes wrong, compiles that again, and then switches over.

All that can fail comes before the switch, and changes nothing that running code can see.
"""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache

from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation

from xdsl_escape.analysis.calls.functions import is_public
from xdsl_escape.analysis.escape.witness import Witness
from xdsl_escape.analysis.frames import NO_CALLBACK
from xdsl_escape.analysis.manager import Analyses
from xdsl_escape.analysis.points_to.sets import AliasClassSet
from xdsl_escape.analysis.points_to.summaries import PointsToSummary
from xdsl_escape.loading._assumptions import broken_facts
from xdsl_escape.loading._compilation import Code, Compilation
from xdsl_escape.loading._conflicts import declarations_used_by, name_of
from xdsl_escape.loading._drafts import Draft, Safepoints
from xdsl_escape.loading._facts import Facts, World
from xdsl_escape.loading._source import Function, Source
from xdsl_escape.loading._summaries import LastingAliasClasses, detached, excess
from xdsl_escape.native.jit.extensible import ExtensibleGuest, LinkedUnit
from xdsl_escape.support.errors import Position, UserError
from xdsl_escape.support.graphs import children
from xdsl_escape.support.heap_options import HeapOptions

Externals = Mapping[str, Callable[..., object]]


class LoadingProgram:
    def __init__(
        self,
        module: ModuleOp,
        externals: Externals,
        *,
        heap: HeapOptions,
        libraries: Sequence[str],
        count: bool,
    ):
        """Compiles and consumes the first module."""
        self.externals: dict[str, Callable[..., object]] = {}
        self.exits = Counter[str]()
        """How many frames of each function have left by a guard."""
        self._source = Source()
        self._world: World | None = None
        self._safepoints = Safepoints()
        self._alias_classes = LastingAliasClasses()
        self._valid: dict[Code, int | None] = {}
        """The code that may be run, with the address of its flag."""
        self._resumed: dict[int, tuple[Code, int]] = {}
        """The code that goes on after each safepoint, with its address."""
        self.guest = ExtensibleGuest(
            module, externals, self._resume, self._site, heap=heap, libraries=libraries, count=count
        )
        try:
            self.load(module, externals)
        except BaseException:
            self.guest.close()
            raise

    def load(self, module: ModuleOp, externals: Externals) -> list[tuple[str, list[str]]]:
        """Consumes the module, and returns each function that it recompiled, with the reasons."""
        with self.guest.alone():
            answered = self._with_externals(module, externals)
            with self._source.adding(module) as symbols:
                self._require_definitions(symbols, answered)
                loaders = self._loaders(answered)
                world = World(self._source, loaders)
                broken = self._broken(world)
                recompiled = {code.entry: why for code, why in broken.items() if code.entry}
                added = (self._source.functions.get(name_of(op)) for op in symbols)
                public = [function for function in added if function and is_public(function.op)]
                draft = Draft(world, self._safepoints, self._entries().keys() - recompiled)
                draft.add_roots([*recompiled, *public])
                linked, codes = self._compile(world, draft, answered, symbols)
            with self.guest.switching():
                self.externals |= answered
                self._world, self.guest.loaders = world, loaders
                self._adopt(linked, codes)
                for code in broken:
                    self.guest.invalidate(self._valid.pop(code))
        return [(function.written_name, why) for function, why in recompiled.items()]

    def assumptions(self) -> dict[str, list[str]]:
        with self.guest.compiling():
            listed: dict[str, list[str]] = {}
            for function, code in self._entries().items():
                listed.setdefault(function.written_name, []).extend(code.assumptions)
            return listed

    def _entries(self) -> dict[Function, Code]:
        return {code.entry: code for code in self._valid if code.entry is not None}

    def _with_externals(self, module: ModuleOp, externals: Externals) -> Externals:
        for op in children(self._source.module):
            name = name_of(op)
            if name in externals and externals[name] != self.externals.get(name):
                raise UserError(f"the program already has {SymbolRefAttr(name)}", op)
        answered = {**self.externals, **externals}
        self.guest.check_externals(module, answered)
        return answered

    def _require_definitions(self, symbols: Sequence[Operation], answered: Collection[str]) -> None:
        """A call that the passes remove may come back when a frame resumes, too late to refuse."""
        for op in declarations_used_by(symbols):
            if name_of(op) not in answered:
                self.guest.require_in_libraries(op)

    def _loaders(self, answered: Collection[str]) -> set[str]:
        functions = (op for op in children(self._source.module) if isinstance(op, func.FuncOp))
        names = (op.sym_name.data for op in functions if NO_CALLBACK not in op.attributes)
        return {name for name in names if name in answered}

    def _compile(
        self, world: World, draft: Draft, answered: Collection[str], new: Sequence[Operation] = ()
    ) -> tuple[LinkedUnit, list[Code]]:
        with (witness := Witness(self._alias_classes)).watching():
            compilation = Compilation(world, draft)
            linked = self.guest.link(compilation.unit, answered, new)
        self._alias_classes.forget_shapes()
        return linked, compilation.codes(witness)

    def _adopt(self, linked: LinkedUnit, codes: Sequence[Code]) -> None:
        self.guest.adopt(linked)
        self._valid |= {code: linked.flags.get(code.flag or "") for code in codes}

    def _broken(self, world: World) -> dict[Code, list[str]]:
        """Returns the code that the program as it is now makes wrong, with the reasons."""
        if self._world is None:
            return {}

        @cache
        def reasons(function: Function, then: Facts) -> list[str]:
            return list(broken_facts(function, then, world.facts[function]))

        broken = {
            code: [why for pair in code.assumptions.facts.items() for why in reasons(*pair)]
            for code in self._valid
        }
        # The summaries held until now, so only that of a function above a change can be broken.
        changed = world.with_callers(f for f, then in self._world.facts.items() if reasons(f, then))
        doubtful = {
            code: [callee for callee in code.assumptions.summaries if callee in changed]
            for code, why in broken.items()
            if not why
        }
        now = self._summaries(world, dict.fromkeys(f for some in doubtful.values() for f in some))
        new_cells = cache(self._cells_since)
        for code, callees in doubtful.items():
            assumed = code.assumptions
            for callee in callees:
                if why := excess(
                    now[callee], assumed.summaries[callee], new_cells(assumed.modules)
                ):
                    broken[code].append(f"{callee} {why}")
        return {code: list(dict.fromkeys(why)) for code, why in broken.items() if why}

    def _summaries(
        self, world: World, functions: Collection[Function]
    ) -> dict[Function, PointsToSummary | None]:
        if not functions:
            return {}
        draft = Draft(world, self._safepoints, ())
        draft.add_roots(functions)
        with Witness(self._alias_classes).watching():
            program = Analyses(draft.module).program
            found = {draft.originals[op]: program.summary(op) for op in draft.roots}
        return {f: summary and detached(summary, self._source) for f, summary in found.items()}

    def _cells_since(self, modules: int) -> AliasClassSet:
        later = self._source.modules[modules:]
        return self._alias_classes.declared_by(op for symbols in later for op in symbols)

    def _resume(self, number: int) -> int:
        """Returns the address of valid code for the rest of a function, which a frame now needs."""
        assert self._world is not None
        safepoint = self._safepoints.numbered[number]
        with self.guest.compiling():
            self.exits[safepoint.function.written_name] += 1
            if number not in self._resumed or self._resumed[number][0] not in self._valid:
                draft = Draft(self._world, self._safepoints, self._entries())
                name = draft.add_rest(safepoint).sym_name.data
                linked, codes = self._compile(self._world, draft, self.externals)
                with self.guest.switching():
                    self._adopt(linked, codes)
                (code,) = (code for code in codes if code.name == name)
                self._resumed[number] = code, linked.address_of(name)
            return self._resumed[number][1]

    def _site(self, number: int) -> Position | None:
        return list(self._source.sites)[number]
