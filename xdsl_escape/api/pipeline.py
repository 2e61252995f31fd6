"""Finds the dialects and passes of xDSL and of every installed plugin, and runs a pipeline."""

import difflib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.universe import Universe
from xdsl.utils.arg_spec import ArgSpec, parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.support.errors import UserError
from xdsl_escape.support.messages import describe
from xdsl_escape.support.steps import step

_multiverse = cache(Universe.get_multiverse)


def new_context() -> Context:
    context = Context()
    for name, load in _multiverse().all_dialects.items():
        context.register_dialect(name, load)
    return context


def parse_passes(pipeline: str) -> list[ModulePass]:
    try:
        specs = list(parse_pipeline(pipeline))
    except ArgSpecParseError as error:
        # Its text quotes the pipeline over several lines, and ends with the cause.
        cause = str(error).strip().splitlines()[-1].strip()
        if cause == "Unknown token":
            cause += "; a value with a dot, a slash or the like needs double quotes"
        raise UserError(f"bad pipeline {pipeline!r}: {cause}") from None
    return [_build_pass(spec) for spec in specs]


def _build_pass(spec: ArgSpec) -> ModulePass:
    known = _multiverse().all_passes
    if spec.name not in known:
        similar = difflib.get_close_matches(spec.name, known, n=1, cutoff=0.8)
        hint = f"; did you mean {similar[0]}?" if similar else ""
        raise UserError(f"unknown pass {spec.name}{hint}")
    pass_type = known[spec.name]()
    try:
        return pass_type.from_spec(spec)
    except Exception as error:
        cause = describe(error).removeprefix(f"{spec.name}: ")
        raise UserError(f"bad options for {spec.name}: {cause}") from None


def apply_passes(
    context: Context,
    module: ModuleOp,
    passes: Sequence[ModulePass],
    around_each: Callable[[ModulePass], AbstractContextManager[object]] = nullcontext,
) -> None:
    """Applies the passes to a valid module, and verifies what they leave."""
    if not passes:
        return
    for module_pass in passes:
        try:
            with step(module_pass.name), around_each(module_pass):
                module_pass.apply(context, module)
        except UserError:
            raise
        except Exception as error:
            raise UserError(f"pass {module_pass.name} failed: {describe(error)}") from error
    try:
        with step("verify"):
            verify(module)
    except UserError as error:
        error.args = (f"{error} (in the IR that the pipeline left)",)
        raise
