"""The status line and `--time-passes`. The tests wait for events, and never measure time."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path
from time import monotonic

import pytest

from xdsl_escape.cli import main

KEY = str(Path(__file__).parents[2] / "examples" / "cache_key.mlir")

# The step that the first argument names lasts until standard input ends. Drawing is due at once.
STALLING = """
import sys
from contextlib import contextmanager
from xdsl_escape.support import steps
from xdsl_escape import cli
from xdsl_escape.cli import _progress

class Staller:
    @contextmanager
    def step(self, name, prints):
        if name == sys.argv[1]:
            self.part_done(name)
        yield

    def part_done(self, name):
        if name == sys.argv[1]:
            sys.stdin.read()

_progress._DELAY_SECONDS, _progress._TICK_SECONDS = float(sys.argv[2]), 0.001
watched_by = _progress.watched_by

@contextmanager
def also_stalling(line):
    with watched_by(line), watched_by(Staller()):
        yield

_progress.watched_by = also_stalling
sys.exit(cli.main(sys.argv[3:]))
"""

PRINTING = r"""func.func @main(%n: i64) -> i64 {
  printf.print_format "a\n"
  %q = arith.divsi %n, %n : i64
  func.return %q : i64
}"""


class Terminal:
    def __init__(self, stall, *words, delay=0, columns=80):
        self._reader, writer = pty.openpty()
        termios.tcsetwinsize(writer, (24, columns))
        command = [sys.executable, "-c", STALLING, stall, str(delay), *words]
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=writer,
            stderr=writer,
            # A shell's background job ignores it, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        os.close(writer)
        self.received = ""
        # It only turns a hang into a failure. A line that is drawn again does not put it off.
        self._deadline = monotonic() + 120

    def wait_for(self, pattern):
        while not re.search(pattern, self.received):
            self._receive()

    def finish(self):
        """The status, and the lines that stay on the screen."""
        self.process.stdin.close()
        with suppress(OSError):  # Linux's way to say that the other end is closed.
            while True:
                self._receive()
        os.close(self._reader)
        return self.process.wait(), [*map(_overwritten, self.received.split("\n"))]

    def _receive(self):
        left = self._deadline - monotonic()
        if left < 0 or not select.select([self._reader], [], [], left)[0]:
            self.process.kill()
            pytest.fail(f"the command hangs, after {self.received[-200:]!r}")
        self.received += os.read(self._reader, 4096).decode()


def _overwritten(line):
    shown = ""
    for piece in line.split("\r"):
        shown = piece + shown[len(piece) :]
    return shown.rstrip()


@pytest.fixture
def printing(tmp_path):
    (path := tmp_path / "p.mlir").write_text(PRINTING)
    return str(path)


def test_a_slow_pass_shows_its_step_and_leaves_no_trace():
    terminal = Terminal("obj-inline", "run", KEY, "--arg", "1000")
    terminal.wait_for(r"\[\d+ s\] obj-optimize, step \d+, after obj-inline")
    assert terminal.finish() == (0, ["4500", ""])


@pytest.mark.parametrize(("engine", "stall"), [("native", "compile"), ("interp", "read")])
def test_the_line_goes_before_the_program_prints(printing, engine, stall):
    terminal = Terminal(stall, "run", printing, "--arg", "0", "-p", "", "--engine", engine)
    terminal.wait_for(rf"s\] {stall}")
    assert terminal.finish() == (1, ["a", f"{printing}:3:3: error: division by zero", ""])
    assert "s] run" not in terminal.received


def test_an_interrupt_erases_the_line():
    terminal = Terminal("verify", "explain", KEY)
    terminal.wait_for(r"s\] verify")
    terminal.process.send_signal(signal.SIGINT)
    assert terminal.finish() == (-signal.SIGINT, [""])


def test_the_line_does_not_wrap():
    terminal = Terminal("obj-inline", "run", KEY, "--arg", "1", columns=20)
    terminal.wait_for(r"s\] obj-opt")
    assert terminal.finish()[0] == 0
    assert max(map(len, terminal.received.split("\r"))) == 19


def test_nothing_is_drawn_before_the_delay():
    terminal = Terminal("", "run", KEY, "--arg", "1000", delay=1e6)
    terminal.finish()
    assert terminal.received == "4500\r\n"


def test_nothing_is_drawn_in_a_pipe():
    command = [sys.executable, "-c", STALLING, "", "0", "run", KEY, "--arg", "1000"]
    ended = subprocess.run(command, capture_output=True)
    assert (ended.stdout, ended.stderr) == (b"4500\n", b"")


@pytest.mark.parametrize(
    "words", ["run --arg 9", "check --arg 9", "explain", "build --emit llvm -o -"]
)
def test_each_pass_is_timed(capfd, words):
    command, *options = words.split()
    arguments = [command, KEY, "-p", "cse,obj-optimize,cse", *options]
    assert main(arguments) == 0
    plain = capfd.readouterr()
    assert main([*arguments, "--time-passes"]) == 0
    timed = capfd.readouterr()
    assert (timed.out, plain.err) == (plain.out, "")

    heading, *lines = timed.err.splitlines()
    assert heading.split() == ["seconds", "runs", "step"]
    rows = [re.fullmatch(r" *\d+\.\d{3} +(\d+)  ( *)(.+)", line).groups() for line in lines]
    names = [name for *_, name in rows]
    passes = [name for name in names if name in ("cse", "obj-optimize")]
    assert (names[0], passes, names[-1]) == ("read", ["cse", "obj-optimize", "cse"], "total")
    _, outer, _ = rows[names.index("obj-optimize")]
    ((runs, inner, _),) = (row for row in rows if row[2].startswith("obj-partial-sroa"))
    assert int(runs) > 1
    assert inner == outer + "  "
