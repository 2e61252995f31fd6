"""The command overwrites nothing that it reads, loses no output silently, and leaves no litter."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from native.programs import needs_cc

from xdsl_escape.cli import main

COMMAND = [sys.executable, "-m", "xdsl_escape"]
PROFILE = '{"format": "xdsl-escape-profile", "version": 1, "sites": []}'
PROFILED = 'obj-inline{profile="profile"}'
ANSWER = "func.func @main() -> i64 { %c = arith.constant 42 : i64 func.return %c : i64 }"

needs_a_full_disk = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


def printing(lines, ending=""):
    return rf"""func.func private @exit(i32)
    obj.class @Box {{}}
    func.func @main() {{
      %unused = obj.alloc @Box
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %n = arith.constant {lines} : index
      scf.for %i = %c0 to %n step %c1 {{ printf.print_format "{{}}\n", %i : index }}
      {ending}
      func.return
    }}"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").write_text(ANSWER)


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    ("words", "role"),
    [
        ("run in --stats-json in", "the input"),
        ("run in --profile ./in", "the input"),
        ("run in --stats-json symbolic", "the input"),
        ("run symbolic --profile hard", "the input"),
        ("run in --link library --stats-json library", "a library to link"),
        ("run in --profile new --stats-json ./new", "also given to --profile"),
        (f"run in -p {PROFILED} --stats-json profile", "the pipeline's profile"),
        (f"build in --emit obj -p {PROFILED} -o profile", "the pipeline's profile"),
        pytest.param("build in --link library -o library", "a library to link", marks=needs_cc),
    ],
)
def test_an_output_may_not_name_an_input(capfd, words, role):
    Path("symbolic").symlink_to("in")
    Path("hard").hardlink_to("in")
    Path("library").write_text("code")
    Path("profile").write_text(PROFILE)
    before = files()
    assert main(words.split()) == 1
    assert capfd.readouterr() == ("", f"error: cannot write {words.split()[-1]}: it is {role}\n")
    assert files() == before


@pytest.mark.parametrize("words", ["run - --stats-json in", "build - --emit obj -o in"])
def test_nor_the_file_behind_standard_input(words):
    with open("in") as source:
        ended = subprocess.run([*COMMAND, *words.split()], stdin=source, capture_output=True)
    assert (ended.returncode, ended.stderr) == (1, b"error: cannot write in: it is the input\n")
    assert Path("in").read_text() == ANSWER


def test_a_profile_may_be_renewed_and_a_device_shared():
    Path("profile").write_text(" " + PROFILE)
    assert main(["run", "in", "-p", PROFILED, "--profile", "profile"]) == 0
    assert Path("profile").read_text().startswith("{")
    assert main(["run", "in", "--profile", os.devnull, "--stats-json", os.devnull]) == 0


@pytest.mark.parametrize("report", ["/dev/stdout", "out"])
def test_a_report_follows_what_was_printed_to_its_file(report):
    with open("out", "w") as output:
        subprocess.run([*COMMAND, "run", "in", "--stats-json", report], stdout=output, check=True)
    result, counters = Path("out").read_text().split("\n", 1)
    assert (result, json.loads(counters)["heap_bytes"]) == ("42", 0)


def test_a_report_reaches_an_open_descriptor():
    with open("out", "w+") as output:
        assert main(["run", "in", "--stats-json", f"/dev/fd/{output.fileno()}"]) == 0
        output.seek(0)
        assert json.load(output)["heap_bytes"] == 0


EXIT = "%zero = arith.constant 0 : i32 func.call @exit(%zero) : (i32) -> ()"
LOST = {
    "native": (printing(3), "run in"),
    "native, long": (printing(50_000), "run in"),
    "native, exit": (printing(3, EXIT), "run in"),
    "interp": (printing(3), "run in --engine interp"),
    "result": (ANSWER, "run in"),
    "explain": (printing(3), "explain in"),
    "build": (ANSWER, "build in --emit llvm -o -"),
}


def assert_fails_on_a_full_disk(*command):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with open("/dev/full", "w") as full:
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, env=buffered)
    assert ended.returncode == 1
    assert ended.stderr in (
        b"error: cannot write all the output\n",
        b"error: No space left on device\n",
    )


@needs_a_full_disk
@pytest.mark.parametrize("case", LOST)
def test_output_to_a_full_disk_is_an_error(case):
    text, words = LOST[case]
    Path("in").write_text(text)
    assert_fails_on_a_full_disk(*COMMAND, *words.split())


@needs_a_full_disk
@needs_cc
def test_so_it_is_in_an_executable_that_calls_exit():
    Path("in").write_text(printing(3, EXIT))
    assert main(["build", "in", "--gc", "none", "-o", "program"]) == 0
    assert_fails_on_a_full_disk("./program")


@needs_a_full_disk
def test_a_build_fails_if_not_even_its_error_can_be_written():
    Path("out").write_text("old")
    # As on a full disk: the draft is cut short, and the child cannot write its report.
    script = """if True:
        import resource, sys
        from xdsl_escape import cli
        from xdsl_escape.native import child
        child.shared_file = lambda: open("/dev/full", "r+b", buffering=0)
        child.contents = lambda file: b""
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        sys.exit(cli.main(["build", "in", "--emit", "obj", "-o", "-"]))
    """
    ended = subprocess.run([sys.executable, "-B", "-c", script], capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr.count(b"\n")) == (1, b"", 1)


@pytest.fixture
def stalled_build(monkeypatch):
    """A build whose linker has made a temporary file, and waits for `gate` to be closed."""
    os.mkfifo("gate")
    Path("temporary").mkdir()
    Path("out").write_text("old")
    Path("linker").write_text('#!/bin/sh\ntouch "$TMPDIR/its own"\ncat gate\necho new > "$2"\n')
    Path("linker").chmod(0o755)
    monkeypatch.setenv("CC", "./linker")
    monkeypatch.setenv("TMPDIR", str(Path("temporary").absolute()))

    def start(number, action):
        build = subprocess.Popen(
            [*COMMAND, "build", "in", "-o", "out"],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(number, action),
        )
        return build, open("gate", "wb", buffering=0)

    return start


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_build_leaves_nothing(stalled_build, number):
    build, gate = stalled_build(number, signal.SIG_DFL)
    with gate:
        assert any(Path("temporary").iterdir())
        build.send_signal(number)
        assert (build.communicate()[1], build.returncode) == (b"", -number)
        assert (os.listdir("temporary"), Path("out").read_text()) == ([], "old")

        def write_for_ever():
            while True:
                gate.write(b"Is the linker still reading?")

        with pytest.raises(BrokenPipeError):
            write_for_ever()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_that_is_ignored_stays_so(stalled_build, number):
    build, gate = stalled_build(number, signal.SIG_IGN)
    with gate:
        build.send_signal(number)
    assert (build.communicate()[1], build.returncode) == (b"", 0)
    assert (os.listdir("temporary"), Path("out").read_text()) == ([], "new\n")
