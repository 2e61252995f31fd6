"""The names, the tables, `optimize` and `explain`."""

import json
from pathlib import Path

import pytest
from native.programs import parse
from xdsl.context import Context
from xdsl.dialects import arith

from api.modules import in_new_python
from xdsl_escape import api
from xdsl_escape.cli import main
from xdsl_escape.passes.obj_partial_sroa import ObjPartialSROAPass

EXAMPLE = (Path(__file__).parents[2] / "examples" / "cache_key.mlir").read_text(encoding="utf-8")

LOCAL = """obj.class @Box { obj.field @value : i64 }
func.func @main(%x: i64) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  %y = obj.load %box[@Box::@value] : i64
  func.return %y : i64
}"""


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_the_api_is_frozen():
    names = "DIALECTS PASSES Error Program Recompiled Reference Report explain jit optimize"
    assert set(api.__all__) == set(names.split())
    assert public(api.Report) == {"text", "json", "dot", "html", "select"}
    assert public(api.Program) == {"counters", "close", "load", "assumptions", "deoptimisations"}
    assert public(api.Reference) == set()


def test_importing_loads_no_pass_and_no_llvm():
    printed = in_new_python("""
        import xdsl_escape
        print([name for name in sys.modules if name.startswith("xdsl")])
        import xdsl_escape.api
        print([name for name in sys.modules if ".obj_" in name or name == "llvmlite"])
    """)
    assert printed == "['xdsl_escape']\n[]\n"


def test_the_tables_register_by_name():
    context = Context()
    context.register_dialect("obj", api.DIALECTS["obj"])
    assert context.get_op("obj.alloc").name == "obj.alloc"
    assert [load().name for load in api.PASSES.values()] == list(api.PASSES)


@pytest.mark.parametrize("run", [api.optimize, api.explain])
@pytest.mark.parametrize(
    "pipeline", [(), ("obj-partial-sroa{max-cells=4}",), ([ObjPartialSROAPass()],)]
)
def test_a_pipeline_changes_the_module(run, pipeline):
    module = parse(LOCAL)
    run(module, *pipeline)
    assert "obj.materialize" not in str(module)


@pytest.mark.parametrize("run", [api.optimize, api.explain])
def test_bad_pipelines_are_refused(run):
    with pytest.raises(api.Error, match="did you mean obj-simplify"):
        run(parse(LOCAL), "obj-simplfy")
    with pytest.raises(TypeError, match="instances of passes"):
        run(parse(LOCAL), [ObjPartialSROAPass])
    with pytest.raises(TypeError, match="expected a ModuleOp"):
        run(LOCAL)


def test_the_exception_of_a_pass_is_the_cause():
    class Failing(ObjPartialSROAPass):
        def apply(self, ctx, op):
            raise KeyError("mine")

    with pytest.raises(api.Error, match="failed: KeyError") as caught:
        api.optimize(parse(LOCAL), [Failing()])
    assert isinstance(caught.value.__cause__, KeyError)


def break_dominance(module):
    block = module.body.block.last_op.body.block
    total = arith.AddiOp(block.last_op.prev_op.results[0], block.args[0])
    block.insert_op_before(total, block.first_op)


@pytest.mark.parametrize("run", [api.optimize, api.explain, api.jit])
def test_the_input_is_verified_strictly(run):
    module = parse(LOCAL)
    break_dominance(module)
    with pytest.raises(api.Error, match=r"^test\.mlir:2:1: error: .*dominate"):
        run(module)


def test_the_output_is_verified_strictly():
    class Breaking(ObjPartialSROAPass):
        def apply(self, ctx, op):
            break_dominance(op)

    with pytest.raises(api.Error, match="in the IR that the pipeline left"):
        api.optimize(parse(LOCAL), [Breaking()])


@pytest.mark.parametrize("format", ["text", "json", "dot"])
def test_a_report_is_what_the_command_prints(format, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("test.mlir").write_text(EXAMPLE, encoding="utf-8")
    assert main(["explain", "test.mlir", "--format", format]) == 0
    assert getattr(api.explain(parse(EXAMPLE)), format)() == capsys.readouterr().out


def test_explain_leaves_what_optimize_does():
    explained, optimized = parse(LOCAL), parse(LOCAL)
    (allocation,) = json.loads(api.explain(explained).json())["allocations"]
    api.optimize(optimized)
    assert allocation["verdict"] == "replaced"
    assert str(explained) == str(optimized)
