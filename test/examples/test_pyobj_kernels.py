"""The worked compiler on the twelve kernels: results, allocations and explanations."""

import json
import tomllib
from pathlib import Path

import pytest
from pyobj import Executable, compile_file

from xdsl_escape import api

KERNELS = Path(__file__).parents[2] / "benchmarks" / "kernels"
SIZES = tomllib.loads((KERNELS / "sizes.toml").read_text())

# Heap allocations at the small size, without passes and with `obj-optimize`.
ALLOCATIONS = {
    "points": (402, 0),
    "cache_key": (201, 6),
    "value_of": (436, 66),
    "iterator": (600, 0),
    "call_arg": (200, 0),
    "call_result": (1016, 0),
    "small_array": (200, 0),
    "rare_escape": (200, 2),
    "locked_buffer": (400, 0),
    "ray": (4347, 0),
    "temp_list": (1016, 0),
    "trees": (156471, 156471),
}


def compiled(name, **options):
    return compile_file(str(KERNELS / f"{name}.py"), **options)


def test_every_kernel_is_listed():
    assert {path.stem for path in KERNELS.glob("*.py")} - {"support"} == set(SIZES)
    assert set(ALLOCATIONS) == set(SIZES)


@pytest.mark.parametrize("name", SIZES)
def test_cpython_gives_the_checksum(name, in_cpython):
    run = in_cpython(KERNELS / f"{name}.py")["run"]
    assert run(SIZES[name]["small_n"]) == SIZES[name]["small_checksum"]


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("name", SIZES)
def test_native_code_gives_the_checksum(name, optimized):
    with Executable(compiled(name), "obj-optimize" if optimized else "", count=True) as run:
        assert run(SIZES[name]["small_n"]) == SIZES[name]["small_checksum"]
        counters = run.program.counters()
    assert counters["heap_allocations"] == ALLOCATIONS[name][optimized]
    assert not optimized or counters["lock_acquisitions"] == 0


@pytest.mark.parametrize("name", ["points", "call_result", "small_array", "temp_list"])
def test_speculation_costs_no_allocation(name):
    handovers = []
    program = compiled(name, speculate=True)
    with Executable(program, count=True, on_handover=handovers.append) as run:
        assert run(SIZES[name]["small_n"]) == SIZES[name]["small_checksum"]
        assert run.program.counters()["heap_allocations"] == 0
    assert handovers == []


def source_at(position):
    line = Path(position["file"]).read_text().splitlines()[position["line"] - 1]
    return line[position["column"] - 1 :]


def test_explain_points_at_python():
    report = json.loads(api.explain(compiled("cache_key").module).json())
    by_source = {source_at(each["position"]): each for each in report["allocations"]}
    assert by_source.keys() == {"Key(row, table)", "Table(17)"}
    key = by_source["Key(row, table)"]
    assert key["verdict"] == "sunk"
    assert {source_at(fate["built_at"]) for fate in key["fates"]} == {"last_key = key"}
    assert [(source_at(lock["position"]), lock["elided"]) for lock in key["locks"]] == [
        ("with locked(self):", True)
    ]


def test_explain_lists_the_checks_as_guards():
    report = json.loads(api.explain(compiled("small_array").module).json())
    assert [source_at(guard["position"]).partition(" ")[0] for guard in report["guards"]] == [
        "bins[first]",
        "bins[second]",
        "bins[second]",
        "bins[first]",
        "bins[(s",
    ]
