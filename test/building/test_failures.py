"""A failed build says why in one line, and leaves the output as it was."""

import io
import os
import shlex
import stat
import sys

import pytest
from native.programs import needs_cc

from building.machines import EXAMPLES, FOREIGN, HOST
from xdsl_escape.cli import main

POINT = (EXAMPLES / "point.mlir").read_text()


@pytest.fixture
def error_of(tmp_path, monkeypatch, capfd):
    (folder := tmp_path / "my work").mkdir()
    monkeypatch.chdir(folder)

    def error_of(text, *options, output="old output"):
        (folder / "in put.mlir").write_text(text)
        (folder / "old output").write_text("old")
        status = main(["build", "in put.mlir", "-o", output, "--gc", "none", *options])
        printed, error = capfd.readouterr()
        assert (status, printed, error.count("\n")) == (1, "", 1)
        left = {path.name: path.read_text() for path in folder.iterdir()}
        assert left == {"in put.mlir": text, "old output": "old"}
        return error

    return error_of


@pytest.fixture
def linker(tmp_path, monkeypatch):
    """Makes a shell script the linker."""

    def linker(script):
        (path := tmp_path / "my cc").write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("CC", str(path))
        return path

    return linker


@needs_cc
@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("func.func @main(", [], "in put.mlir:1:"),
        (POINT, ["--entry", "other"], "there is no func.func @other"),
        (POINT, ["--entry", "other", "--emit", "shared"], "there is no func.func @other"),
        (POINT, ["-p", "convert-obj-to-llvm"], "build does its own lowering"),
        (POINT, ["--link", "./absent.so"], "cannot find the library ./absent.so"),
        (POINT, ["--link", "libabsent.so.1"], "cannot find the library libabsent.so.1"),
        (POINT, ["--link", "libm.so.6", "--emit", "obj"], "--emit obj links nothing"),
        ('func.func @main() { "test.op"() : () -> () func.return }', [], "cannot lower test.op"),
        (
            "func.func private @f() func.func @main() { func.call @f() : () -> () func.return }",
            [],
            "in put.mlir:1:1: error: unresolved symbol @f: no library defines it",
        ),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else " ".join(value),
)
def test_bad_input(error_of, text, options, cause):
    assert cause in error_of(text, *options)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (".", "it is a directory"),
        ("in put.mlir", "it is the input"),
        ("absent/out", "No such file or directory"),
    ],
)
def test_a_bad_output(error_of, output, cause):
    error = error_of(POINT, "--emit", "obj", output=output)
    assert error == f"error: cannot write {output}: {cause}\n"


@pytest.mark.parametrize(
    ("options", "package"),
    [([], "gcc libc6-dev"), (["--target", f"{FOREIGN}-linux-gnu"], f"gcc-{FOREIGN}-linux-gnu")],
)
def test_a_missing_compiler_says_what_to_install(error_of, monkeypatch, options, package):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    assert f"install a C compiler (Debian: {package}" in error_of(POINT, *options)


def test_only_linking_needs_a_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    code = HOST.build(EXAMPLES / "point.mlir", tmp_path / "o", "--emit", "obj", "--gc", "boehm")
    assert code.read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [("absent-cc -O2", "cannot find absent-cc, which CC names"), ("'cc", "CC is not a command")],
)
def test_a_bad_cc(error_of, monkeypatch, setting, cause):
    monkeypatch.setenv("CC", setting)
    assert cause in error_of(POINT)


@pytest.mark.parametrize(
    ("said", "cause"),
    [
        ("/usr/bin/ld: cannot find -lgc: No such file or directory", "(Debian: libgc-dev)"),
        ("ld.lld: error: unable to find library -lgc", "(Debian: libgc-dev)"),
        ("/usr/bin/ld: cannot find Scrt1.o: No such file or directory", "(Debian: libc6-dev)"),
        ("ld: undefined reference to '__truncdfhf2'", "needs __truncdfhf2, which the C compiler"),
        ("ld: program.o: error adding symbols: file in wrong format", "name a cross compiler"),
        ("something\nelse", "cannot link the program: something else"),
    ],
)
def test_a_linker_that_fails_halfway(error_of, linker, said, cause):
    linker(f'echo half > "$2"; echo "{said}" >&2; exit 1')
    assert cause in error_of(POINT, "--gc", "boehm")


@needs_cc
def test_cc_may_have_arguments_and_only_links(tmp_path, monkeypatch, linker):
    path = linker('printf "%s\\n" "$@" > "$0.log"; exec cc "$@"')
    monkeypatch.setenv("CC", shlex.join([str(path), "-static"]))
    program = HOST.build(EXAMPLES / "point.mlir", tmp_path / "program")
    assert HOST.execute(program, "4") == (0, "6\n", "")
    flag, _, _, code, *libraries = (tmp_path / "my cc.log").read_text().splitlines()
    assert (flag, os.path.splitext(code)[1], libraries) == ("-static", ".o", ["-lm", "-pthread"])


@needs_cc
def test_success_replaces_the_file_behind_a_link(tmp_path):
    (old := tmp_path / "old").write_text("old")
    (link := tmp_path / "link").symlink_to(old)
    HOST.build(EXAMPLES / "point.mlir", link)
    assert link.is_symlink()
    assert HOST.execute(old, "4") == (0, "6\n", "")


def test_a_pipe_stays_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        HOST.build(EXAMPLES / "point.mlir", pipe, "--emit", "obj")
        assert reader.read(4) == b"\x7fELF"
    assert stat.S_ISFIFO(pipe.stat().st_mode)


def test_standard_input_to_standard_output(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(POINT.encode())))
    assert main(["build", "-", "-o", "-", "--emit", "llvm"]) == 0
    assert "@main(i32" in capfd.readouterr().out


@pytest.mark.parametrize("words", ["in.mlir", "in.mlir -o out --emit wasm", "in.mlir -o o --arg 1"])
def test_bad_usage(words):
    with pytest.raises(SystemExit, match="2"):
        main(["build", *words.split()])
