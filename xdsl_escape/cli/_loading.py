"""Loads a module from a file and optimises it, as every command does."""

import argparse
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.passes import ModulePass

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import apply_passes, new_context
from xdsl_escape.cli._entry import find_function
from xdsl_escape.cli._reader import read_module, read_pieces
from xdsl_escape.cli._upstream import adopt_properties
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.steps import step


def load_module(options: argparse.Namespace) -> tuple[Context, ModuleOp]:
    """Returns the input's module, which has been verified, and its context."""
    context = _context_for(options)
    with _reading(options.file):
        module = read_module(context, options.file)
    return context, _verified(module)


def load_pieces(options: argparse.Namespace) -> list[tuple[Context, ModuleOp]]:
    """Returns the same for each piece of the input between `// -----` lines."""
    with _reading(options.file):
        pieces = list(read_pieces(lambda: _context_for(options), options.file))
    return [(context, _verified(module)) for context, module in pieces]


def _context_for(options: argparse.Namespace) -> Context:
    context = new_context()
    context.allow_unregistered = options.allow_unregistered_dialect
    return context


def _reading(file: str) -> AbstractContextManager[None]:
    # A terminal echoes what is typed.
    return step("read", prints=file == "-" and os.isatty(0))


def _verified(module: ModuleOp) -> ModuleOp:
    with step("verify"):
        adopt_properties(module)
        verify(module)
    return module


def apply_passes_keeping(
    entry: func.FuncOp | None,
    context: Context,
    module: ModuleOp,
    passes: Sequence[ModulePass],
    command: str,
) -> func.FuncOp | None:
    """Applies the passes, and returns the entry as they leave it."""
    if entry is None:
        apply_passes(context, module, passes)
        return None
    # We call it from outside, so no pass may drop it or change its signature.
    entry.sym_visibility = None
    name, signature = entry.sym_name.data, entry.function_type
    apply_passes(context, module, passes)
    entry = find_function(module, name)
    if entry is None or entry.function_type != signature:
        raise UserError(
            f"the pipeline must keep {SymbolRefAttr(name)} a func.func of the same type; "
            f"{command} does its own lowering"
        )
    return entry
