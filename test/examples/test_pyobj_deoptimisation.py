"""Speculation on small integers: free while it holds, and exact when it fails."""

import json
from pathlib import Path

import pytest
from pyobj import Executable, compile_file

from xdsl_escape import api

FIBONACCI = Path(__file__).parents[2] / "examples" / "pyobj" / "programs" / "fibonacci.py"
OVERFLOWS = Path(__file__).parent / "Inputs" / "overflows.py"
PIPELINES = ["", "obj-optimize"]


def speculating(path, entry="run", pipeline="obj-optimize", **options):
    return Executable(compile_file(str(path), entry, speculate=True), pipeline, **options)


def statement_at(path, handover):
    return path.read_text().splitlines()[handover.point.line - 1].strip()


@pytest.mark.parametrize(("pipeline", "allocations"), [("", 92), ("obj-optimize", 0)])
def test_the_hot_path_allocates_nothing(pipeline, allocations, in_cpython):
    handovers = []
    with speculating(FIBONACCI, pipeline=pipeline, count=True, on_handover=handovers.append) as run:
        assert run(91) == in_cpython(FIBONACCI)["run"](91)
        assert run.program.counters()["heap_allocations"] == allocations
    assert handovers == []


def test_python_goes_on_from_the_rebuilt_object(in_cpython):
    fibonacci = in_cpython(FIBONACCI)["run"]
    handovers = []
    with speculating(FIBONACCI, count=True, on_handover=handovers.append) as run:
        assert run(300) == fibonacci(300) > 2**64
        assert run.program.counters()["heap_allocations"] == 1
        assert run(10) == 55
    (handover,) = handovers
    assert statement_at(FIBONACCI, handover) == "pair = pair.following()"
    assert vars(handover.variables["pair"]) == {"low": fibonacci(91), "high": fibonacci(92)}


def test_python_does_not_start_over():
    def replace_the_state(handover):
        vars(handover.variables["pair"]).update(low=2, high=1)

    with speculating(FIBONACCI, on_handover=replace_the_state) as run:
        assert run(91 + 5) == 11  # Five steps on: 2, 1, 3, 4, 7, 11.


def test_without_speculation_it_wraps(in_cpython):
    with Executable(compile_file(str(FIBONACCI))) as run:
        assert run(300) % 2**64 == in_cpython(FIBONACCI)["run"](300) % 2**64
        assert abs(run(300)) <= 2**63


def test_explain_says_what_the_guards_rebuild():
    report = json.loads(api.explain(compile_file(str(FIBONACCI), speculate=True).module).json())
    lines = FIBONACCI.read_text().splitlines()
    rebuilt = {
        lines[report["allocations"][index]["position"]["line"] - 1].strip()
        for guard in report["guards"]
        if "pair.following()" in lines[guard["position"]["line"] - 1]
        for index in guard["rebuilds"]
    }
    assert rebuilt == {"pair = Pair(0, 1)", "return Pair(self.high, self.low + self.high)"}


SEEDS = [sign * (3**power) for power in range(40) for sign in (1, -1)]


@pytest.mark.parametrize("pipeline", PIPELINES)
@pytest.mark.parametrize(
    ("entry", "arguments", "least_places"),
    [
        ("graph", [*SEEDS, 2**62], 2),
        ("nested", SEEDS, 5),
        ("recursive", range(30), 1),
        ("long_list", [3, 2**40], 1),
    ],
)
def test_the_answer_is_exact_wherever_it_fails(
    pipeline, entry, arguments, least_places, in_cpython
):
    reference = in_cpython(OVERFLOWS)[entry]
    handovers = []
    with speculating(OVERFLOWS, entry, pipeline, on_handover=handovers.append) as run:
        assert [run(n) for n in arguments] == [reference(n) for n in arguments]
    assert len(handovers) < len(arguments)
    assert len({handover.point.line for handover in handovers}) >= least_places


def test_classes_sharing_and_cycles_are_rebuilt():
    handovers = []
    with speculating(OVERFLOWS, "graph", count=True, on_handover=handovers.append) as run:
        run(1)
        assert run.program.counters()["heap_allocations"] == 0
        run(2**40)
    (handover,) = handovers
    plain, savings, both = (handover.variables[name] for name in ("plain", "savings", "both"))
    assert [type(each).__name__ for each in both] == ["Account", "Savings", "Account"]
    assert both[0] is both[2] is plain is savings.partner
    assert plain.partner is savings
    assert plain.is_open is True
    assert plain.rate == 0.5


@pytest.mark.parametrize("seed", [2, 2**40])
def test_an_error_reads_alike_on_both_sides(seed):
    line = OVERFLOWS.read_text().splitlines().index("    return square // (seed - seed)") + 1
    with speculating(OVERFLOWS, "fails_later") as run, pytest.raises(api.Error) as raised:
        run(seed)
    assert str(raised.value).startswith(f"{OVERFLOWS}:{line}:12: error: ZeroDivisionError: ")
