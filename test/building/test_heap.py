"""The built-in collector in built programs, on each target."""

import pytest
from native.programs import INPUTS, needs_cc

from building.machines import HOST, each_machine
from xdsl_escape.cli import main

pytestmark = needs_cc


@each_machine
@pytest.mark.parametrize(
    ("name", "entry", "arguments", "period", "printed"),
    [
        ("chains", "chain", ["200"], 3, f"{200 * 199}\n"),
        ("traced", "main", ["600"], 9, "7 600 7 7 7 2 7 7 "),
        ("zones", "threads", ["2", "2000"], 25, f"{2 * 2000 * 150}\n"),
    ],
    ids=["chains", "traced", "threads"],
)
def test_forced_collections_change_no_result(
    tmp_path, monkeypatch, machine, name, entry, arguments, period, printed
):
    options = ["-p", "", "--entry", entry]
    program = machine.build(INPUTS / f"{name}.mlir", tmp_path / "program", *options)
    monkeypatch.setenv("XDSL_ESCAPE_COLLECT_EVERY", str(period))
    assert machine.execute(program, *arguments) == (0, printed, "")


def test_the_environment_overrides_the_limit_of_the_build(tmp_path, monkeypatch):
    options = ["-p", "", "--entry", "chain", "--heap-limit", "2M"]
    program = HOST.build(INPUTS / "chains.mlir", tmp_path / "program", *options)
    full = "error: out of memory: the heap is limited to {} bytes\n"
    assert HOST.execute(program, "10000") == (1, "", full.format(2 << 20))
    monkeypatch.setenv("XDSL_ESCAPE_HEAP_LIMIT", "512k")
    assert HOST.execute(program, "10000") == (1, "", full.format(512 << 10))
    monkeypatch.setenv("XDSL_ESCAPE_HEAP_LIMIT", "1G")
    assert HOST.execute(program, "10000") == (0, f"{10000 * 9999}\n", "")
    malformed = "XDSL_ESCAPE_HEAP_LIMIT must be a positive number, which may end in K, M or G"
    for text in ("0", "-1", "1T", "1MB", "M", "1 ", "99999999999G"):
        monkeypatch.setenv("XDSL_ESCAPE_HEAP_LIMIT", text)
        assert HOST.execute(program, "1") == (1, "", f"error: {malformed}\n")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--heap-limit lots", "the heap limit 'lots' is not a number"),
        ("--heap-limit 0", "a heap limit is from 1 to"),
        ("--heap-limit 1M --gc boehm", "set GC_MAXIMUM_HEAP_SIZE"),
        ("--heap-limit 64K", "the heap is limited to 65536 bytes"),
    ],
)
@pytest.mark.parametrize("command", ["run", "check"])
def test_a_limit_that_is_wrong_or_reached_is_one_line(capfd, command, options, cause):
    call = [str(INPUTS / "chains.mlir"), "-p", "", "--entry", "chain", "--arg", "400"]
    assert main([command, *call, *options.split()]) == 1
    error = capfd.readouterr().err
    assert (cause in error, error.count("\n")) == (True, 1)


def test_allocation_is_inlined_only_where_llvm_keeps_it(tmp_path):
    (source := tmp_path / "in.mlir").write_text("""obj.class @Box { obj.field @value : i64 }
    func.func @local(%n: i64) -> i64 {
      %box = obj.materialize @Box(%n : i64)
      %value = obj.load %box[@Box::@value] : i64
      func.return %value : i64
    }
    func.func @given(%n: i64) -> !obj.ref {
      %box = obj.materialize @Box(%n : i64)
      func.return %box : !obj.ref
    }""")
    text = HOST.build(source, tmp_path / "out.ll", "-p", "", "--emit", "llvm").read_text()
    local, given = (
        text.partition(f" @{name}(")[2].partition("\n}")[0] for name in ("local", "given")
    )
    assert "ret i64" in local
    assert "alloc" not in local
    assert "store volatile" in given
