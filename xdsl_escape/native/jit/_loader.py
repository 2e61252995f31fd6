# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Loads object code into this process with ORC."""

from collections.abc import Mapping, Sequence

from llvmlite import binding

from xdsl_escape.native.compile.compiler import host_machine
from xdsl_escape.support.errors import UserError


class Image:
    """Code that stays loaded for as long as this object lives."""

    def __init__(
        self, objects: Sequence[bytes], imports: Mapping[str, int], exports: Sequence[str]
    ):
        builder = binding.JITLibraryBuilder().add_current_process()
        for code in objects:
            builder.add_object_img(code)
        for name, address in imports.items():
            builder.import_symbol(name, address)
        for name in exports:
            builder.export_symbol(name)
        # The default linker maps each section on its own, and aborts if two are 2 GiB apart.
        self._jit = binding.create_lljit_compiler(
            host_machine(), use_jit_link=True, suppress_errors=True
        )
        try:
            self._library = builder.link(self._jit, "program")
        except RuntimeError as error:
            raise UserError(f"cannot link the module: {error}") from None
        self.addresses: Mapping[str, int] = {name: self._library[name] for name in exports}
