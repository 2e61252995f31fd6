"""A module as native code in this process."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self, final

from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr

from xdsl_escape.api._error import Error, public_errors
from xdsl_escape.api._values import Codec
from xdsl_escape.api.passes import check_module, check_type, refuse_if_optimised
from xdsl_escape.support.errors import UserError, error_line
from xdsl_escape.support.heap_options import Collector, HeapOptions

if TYPE_CHECKING:
    from xdsl_escape.loading.program import LoadingProgram
    from xdsl_escape.native.compile.marshalling import Marshaller
    from xdsl_escape.native.jit.guest import Guest


def jit(
    module: ModuleOp,
    *,
    externals: Mapping[str, Callable[..., object]] = MappingProxyType({}),
    gc: Collector = "builtin",
    heap_limit: int | None = None,
    libraries: Sequence[str | os.PathLike[str]] = (),
    count: bool = False,
    loadable: bool = False,
) -> Program:
    """Compiles the module, which is left unchanged. No pass runs, unless it is `loadable`.

    A function that it only declares is looked up in `externals`, then in the shared `libraries`,
    then in libc and libm. `heap_limit` is in bytes, and `count` turns the counters on.
    A loadable program can take further modules, and optimises each of them itself.
    """
    # LLVM takes time to load, which those who only optimise need not spend.
    from xdsl_escape.native.jit.guest import Guest

    if isinstance(libraries, str):
        raise TypeError("libraries is a sequence of paths, not one string")
    _check_externals(externals)
    with public_errors():
        if sys.platform != "linux":
            raise UserError("native code runs only on Linux")
        heap = HeapOptions(gc, heap_limit)
        check_module(module)
        paths = [os.fspath(library) for library in libraries]
        if loadable:
            from xdsl_escape.loading.program import LoadingProgram

            refuse_if_optimised(module)
            loading = LoadingProgram(
                module.clone(), externals, heap=heap, libraries=paths, count=count
            )
            return Program(loading.guest, loading.externals, count, loading)
        guest = Guest.of(module.clone(), externals.keys(), heap=heap, libraries=paths, count=count)
    return Program(guest, dict(externals), count)


def _check_externals(externals: Mapping[str, Callable[..., object]]) -> None:
    for name, function in externals.items():
        if not callable(function):
            raise TypeError(f"the external {name!r} is not callable")


class Recompiled(NamedTuple):
    """A function that a load has compiled again, and the assumptions of its old code that broke."""

    function: str
    reasons: Sequence[str]

    def __str__(self) -> str:
        return f"{SymbolRefAttr(self.function)}: {'; '.join(self.reasons)}"


@final
class Program:
    """A compiled module, with globals and a heap of its own. `jit` makes it.

    Any thread may call it, and calls run in parallel.
    """

    __iter__ = None  # Otherwise `in` would try the keys 0, 1, 2 and so on.

    def __init__(
        self,
        guest: Guest,
        externals: Mapping[str, Callable[..., object]],
        count: bool,
        loading: LoadingProgram | None = None,
    ):
        self._guest = guest
        self._is_counting = count
        self._loading = loading
        self._codec = Codec(guest.loaded.unpin)
        guest.answer = partial(_answer, self._codec, externals)

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """Returns the public function of that name.

        It takes numbers, references and None for null. It gives None, one result or a tuple.
        """
        with public_errors():
            marshaller = self._guest.marshaller_of(name)
        inputs, outputs = marshaller.inputs, marshaller.outputs
        role = f"argument {{}} of @{name}"

        def call(*arguments: object) -> Any:
            if len(arguments) != len(inputs):
                listed = ", ".join(map(str, inputs))
                raise TypeError(f"@{name} takes ({listed}), but was given {len(arguments)}")
            cells = marshaller.encode(inputs, self._codec.to_native(inputs, arguments, role))
            try:
                cells = self._guest.call(name, cells)
            except UserError as error:
                raise Error(str(error)) from None
            results = self._codec.to_python(outputs, marshaller.decode(outputs, cells))
            return results[0] if len(results) == 1 else results or None

        call.__name__ = call.__qualname__ = name
        return call

    def load(
        self,
        module: ModuleOp,
        *,
        externals: Mapping[str, Callable[..., object]] = MappingProxyType({}),
    ) -> list[Recompiled]:
        """Adds a module, between calls or from a callback, and returns what that has recompiled.

        The module may name the program's symbols, and is left unchanged. One that is refused
        leaves the program as it was. It needs `loadable=True`.
        """
        check_type(module)
        _check_externals(externals)
        with public_errors():
            refuse_if_optimised(module)
            recompiled = self._loadable().load(module.clone(), externals)
        return [Recompiled(function, tuple(reasons)) for function, reasons in recompiled]

    def assumptions(self) -> dict[str, list[str]]:
        """Returns what the code of each function assumes. A private one may have none."""
        with public_errors():
            return self._loadable().assumptions()

    def deoptimisations(self) -> dict[str, int]:
        """Returns how many frames of each function have left code that a load had made wrong."""
        return dict(self._loadable().exits)

    def _loadable(self) -> LoadingProgram:
        if self._loading is None:
            raise Error(error_line("the program takes no modules; compile it with loadable=True"))
        return self._loading

    def counters(self) -> dict[str, int]:
        """Returns the counters of `--stats-json`, over all calls so far. It needs `count=True`."""
        if not self._is_counting:
            raise Error(error_line("the program does not count; compile it with count=True"))
        return asdict(self._guest.counters.read())

    def close(self) -> None:
        """Refuses further calls, and frees the code and the heap once running calls have ended."""
        self._guest.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _answer(
    codec: Codec,
    externals: Mapping[str, Callable[..., Any]],
    name: str,
    marshaller: Marshaller,
    cells: bytes,
) -> tuple[bytes, object]:
    """Returns the results in cells, and what must live until native code can see them."""
    inputs, outputs = marshaller.inputs, marshaller.outputs
    returned = externals[name](*codec.to_python(inputs, marshaller.decode(inputs, cells)))
    results: Any = (returned,)[: len(outputs)] if len(outputs) <= 1 else returned
    if not isinstance(results, tuple | list) or len(results) != len(outputs):  # pyright: ignore[reportUnknownArgumentType]
        raise TypeError(f"the external @{name} must return a tuple of {len(outputs)}")
    values = codec.to_native(outputs, results, f"result {{}} of the external @{name}")  # pyright: ignore[reportUnknownArgumentType]
    return marshaller.encode(outputs, values), returned
