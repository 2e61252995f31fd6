"""Whole programs give what the interpreter gives, and other tools accept their lowering."""

import shutil
import subprocess

import pytest
from llvmlite import binding
from xdsl.backend.llvm.convert import convert_module
from xdsl.context import Context
from xdsl.dialects import func, printf
from xdsl.dialects.builtin import ModuleOp

from native.programs import each_collector, each_level, interpret, parse, read, run
from xdsl_escape import native
from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.passes.convert_obj_to_llvm import ConvertObjToLLVMPass
from xdsl_escape.passes.obj_lower_control import ObjLowerControlPass

CALLS = {
    "buffers.mlir": ("main", ()),
    "control.mlir": ("main", ()),
    "names.mlir": ("xdsl_escape_main", (0.5, 1000)),
    "objects.mlir": ("main", ()),
}
each_program = pytest.mark.parametrize("name", CALLS)
MLIR_TRANSLATE = shutil.which("mlir-translate-22") or shutil.which("mlir-translate")


def after(step, name):
    module = parse(read(name))
    step.apply(Context(), module)
    verify(module)
    return module


@each_collector
@each_level
@each_program
def test_engines_agree(name, optimize, gc):
    expected = interpret(read(name), *CALLS[name])
    assert expected.output
    assert run(read(name), *CALLS[name], gc=gc, count=True, optimize=optimize) == expected


@each_program
def test_lowering_control_keeps_the_meaning(name):
    flat = str(after(ObjLowerControlPass(), name))
    assert interpret(flat, *CALLS[name]) == interpret(read(name), *CALLS[name])


@pytest.mark.parametrize("checks", [True, False])
@pytest.mark.parametrize("name", ["buffers.mlir", "control.mlir", "objects.mlir"])
def test_the_printed_lowering_runs(name, checks):
    lowered = str(after(ConvertObjToLLVMPass(checks=checks), name))
    assert run(lowered, count=True) == interpret(read(name))


@each_program
def test_stock_translation_accepts_the_lowering(name):
    translated = convert_module(after(ConvertObjToLLVMPass(), name), fallback_target_triple=None)
    binding.parse_assembly(str(translated)).verify()


@pytest.mark.skipif(MLIR_TRANSLATE is None, reason="needs mlir-translate")
@each_program
def test_mlir_accepts_the_lowering(name):
    lowered = str(after(ConvertObjToLLVMPass(), name))
    command = [MLIR_TRANSLATE, "--mlir-to-llvmir"]
    translated = subprocess.run(command, input=lowered, capture_output=True, text=True)
    assert translated.stderr == ""
    assert ("@xdsl_escape_alloc(" in translated.stdout) == ("allockind" in translated.stdout)


def test_text_beyond_ascii_is_printed_as_utf_8():
    main = func.FuncOp("main", ((), ()))
    main.body.block.add_ops([printf.PrintFormatOp("é→\0"), func.ReturnOp()])
    assert native.run(ModuleOp([main]), "main", (), capture=True).output == "é→\0".encode()


def test_nothing_is_counted_unless_asked():
    counters = run(read("objects.mlir")).counters
    assert not any(vars(counters).values())
