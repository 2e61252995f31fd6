"""Large programs take work in proportion to their size. Calls are counted, so nothing is timed."""

import cProfile
import gc
import re
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import large_programs
import pytest
from random_programs.generator import generate
from random_programs.oracle import Success, check, parse

from xdsl_escape import api
from xdsl_escape.analysis.cfg.sound_graphs import SoundGraphs
from xdsl_escape.dialects.obj.allocation import AllocatingOp

# The shapes of whole programs, which take fewer rounds below these sizes.
SMALLEST_WITH_EVERY_STAGE = {"node_classes": 1000, "nested_closures": 1000, "many_functions": 2000}


def calls_made_by(action):
    with cProfile.Profile(subcalls=False) as profile:
        action()
    return sum(entry.callcount for entry in profile.getstats())


def program(kind, ops):
    with patch.multiple(large_programs, NESTING=8, LIVE_OBJECTS=ops // 10):
        return large_programs.program(kind, ops)


@cache
def calls_per_op(kind, ops, pipeline):
    module = parse(program(kind, ops))
    size = len(list(module.walk()))
    return calls_made_by(lambda: api.optimize(module, pipeline)) / size


@pytest.mark.parametrize(
    ("kind", "pipeline"),
    [
        *((kind, "obj-optimize") for kind in large_programs.KINDS),
        ("linked_objects", "obj-stack-promote"),
        ("nested_loops", "obj-zone-promote"),
    ],
)
def test_work_grows_with_the_input(kind, pipeline):
    api.optimize(parse(program(kind, 120)), pipeline)  # This makes the imports.
    small = SMALLEST_WITH_EVERY_STAGE.get(kind, 300)
    assert calls_per_op(kind, 4 * small, pipeline) < 1.2 * calls_per_op(kind, small, pipeline)


@pytest.mark.parametrize(("kind", "small"), SMALLEST_WITH_EVERY_STAGE.items())
def test_optimising_takes_a_few_times_the_work_of_reading(kind, small):
    """The bound is loose, as the passes make cheaper calls than the parser does."""
    text = program(kind, small)
    size = len(list(parse(text).walk()))

    def read():
        (module := parse(text)).verify()
        str(module)

    # The larger program is the one that the test above has measured already.
    assert calls_per_op(kind, 4 * small, "obj-optimize") < 8 * calls_made_by(read) / size


@pytest.mark.parametrize("kind", ["call_chain", "call_cycle"])
def test_public_functions_are_flattened_and_not_copied_into_each_other(kind):
    module = parse(large_programs.program(kind, 600).replace("private @f", "@f"))
    size = len(list(module.walk()))
    api.optimize(module)
    assert not any(isinstance(op, AllocatingOp) for op in module.walk())
    assert len(list(module.walk())) < 1.6 * size


def test_a_long_chain_is_inlined_where_flattening_fails():
    text = large_programs.program("call_chain", 150).replace("private @f", "@f")
    sometimes_kept = """
      %rare = arith.cmpi eq, %s, %n : i64
      scf.if %rare { func.call @keep(%p) : (!obj.ref) -> () }
      %r = func.call @f1("""
    module = parse(text.replace("%r = func.call @f1(", sometimes_kept))
    api.optimize(module)
    main = next(op for op in module.ops if op.sym_name.data == "main")
    made = [op.parent_op().name for op in main.walk() if isinstance(op, AllocatingOp)]
    assert made == ["scf.if"]


def test_copies_of_callees_do_not_compound_over_the_rounds():
    """Each level rotates rings of 3, 5 and 7 arguments, so 105 levels differ in their classes."""
    rings = [[f"%p{length}_{i}" for i in range(length)] for length in (3, 5, 7)]
    names = [name for ring in rings for name in ring]
    rotated = ", ".join(name for ring in rings for name in (*ring[1:], ring[0]))
    given = ", ".join("%a" if name.endswith("_0") else "%b" for name in names)
    signature = f"({'!obj.ref, ' * len(names)}i64) -> i64"
    tests = "".join(
        f"""%is{i} = obj.instance_of {name}, @A
        scf.if %is{i} {{ obj.store_global {name}, @kept : !obj.ref }}
        """
        for i, name in enumerate(names)
    )

    def powers(count):
        return "".join(f"%v{i + 1} = arith.muli %v{i}, %v0 : i64\n" for i in range(count))

    module = parse(f"""
    obj.class @A {{}}
    obj.class @B {{}}
    obj.global @kept : !obj.ref
    func.func @f({", ".join(f"{name}: !obj.ref" for name in names)}, %v0: i64) -> i64
        attributes {{no_inline}} {{
      {tests} {powers(100)}
      %more = arith.cmpi sgt, %v0, %v100 : i64
      obj.guard %more else {{ obj.exit %v0 : i64 }}
      %r = func.call @f({rotated}, %v100) : {signature}
      func.return %r : i64
    }}
    func.func @main(%v0: i64) -> i64 {{
      {powers(800)}
      %a = obj.alloc @A
      %b = obj.alloc @B
      %r = func.call @f({given}, %v800) : {signature}
      func.return %r : i64
    }}""")
    size = len(list(module.walk()))
    api.optimize(module)
    assert len(list(module.walk())) < 4 * size


def among_bystanders(text, count):
    """Gives the main function of a random program objects that are live all through it."""
    made = "".join(f"%by{i} = obj.alloc @Box\n" for i in range(count))
    read = "".join(f"%of{i} = obj.load %by{i}[@Box::@real] : f64\n" for i in range(count))
    body = re.search(r"@body\(.*?\{\n(.*?)^  func.return", text, re.M | re.S)
    return text[: body.start(1)] + made + body[1] + read + text[body.end(1) :]


@pytest.mark.parametrize("seed", range(198, 208))
def test_objects_are_replaced_rightly_among_many_bystanders(seed):
    """Only a large state is cut into parts, and random programs seldom have one."""
    case = generate(seed)
    case = replace(case, text=among_bystanders(case.text, 40), passes=("obj-partial-sroa",))
    verdict = check(case, native=None, seconds=120)
    assert isinstance(verdict, Success), verdict


@pytest.mark.parametrize("seed", range(210, 216))
def test_no_stage_is_given_the_graph_of_code_that_has_changed(seed, monkeypatch):
    as_built, graph_of, reuses = {}, SoundGraphs.graph_of, []

    def checked_graph_of(self, root):
        graph = graph_of(self, root)
        code = [(op, *op.operands, *op.results, *op.successors) for op in root.walk()]
        if graph is not None:
            reuses.append(graph in as_built)
            assert as_built.setdefault(graph, code) == code
        return graph

    monkeypatch.setattr(SoundGraphs, "graph_of", checked_graph_of)
    api.optimize(parse(generate(seed).text))
    assert any(reuses)


def test_pythons_collector_is_left_as_it_was():
    before = gc.get_threshold()
    api.optimize(parse(large_programs.program("straight", 20)))
    assert gc.get_threshold() == before
