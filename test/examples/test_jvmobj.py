"""Programs that jvmobj compiles do what they do on a JVM, and bad input gets one error."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from jvmobj import Rejected, compile_classes
from jvmobj.__main__ import main
from xdsl.dialects import func

from xdsl_escape.dialects import obj

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "examples" / "jvmobj"
README = (FOLDER / "README.md").read_text(encoding="utf-8")
INPUTS = Path(__file__).parent / "Inputs" / "jvm"
PROGRAMS = sorted(path.stem for path in INPUTS.glob("*.java") if path.stem != "Cases")

pytestmark = needs_jdk = pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=ROOT, **options)


def javac(target, *arguments):
    done = run("javac", "-encoding", "UTF-8", "-d", target, *arguments)
    assert done.returncode == 0, done.stderr
    return target


def jvmobj(command, classes, entry, *rest):
    options = "--classpath", classes, "--entry", entry
    return run(sys.executable, "-m", "examples.jvmobj", command, *options, *rest)


def on_the_jvm(classes, name):
    encodings = "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"
    return run("java", *encodings, "-cp", classes, name, check=True).stdout


@pytest.fixture(scope="module", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        # The reference is the `java` on the PATH, so the library must be that one's too.
        patch.delenv("JAVA_HOME", raising=False)
        yield


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    return javac(tmp_path_factory.mktemp("classes"), *INPUTS.glob("*.java"))


@pytest.mark.parametrize(
    ("name", "pipeline"),
    [(name, "") for name in PROGRAMS] + [("Handlers", "obj-optimize"), ("Flows", "obj-optimize")],
)
def test_a_program_prints_what_it_does_on_the_jvm(classes, name, pipeline):
    done = jvmobj("run", classes, f"{name}.main", "-p", pipeline)
    assert (done.stdout, done.stderr) == (on_the_jvm(classes, name), "")


@pytest.mark.parametrize("name", ["Flows", "Language"])
def test_the_interpreter_finds_no_undefined_behaviour(classes, name):
    module = jvmobj("emit", classes, f"{name}.main").stdout
    options = "--entry", "run", "-p", "", "--engine", "interp"
    done = run(sys.executable, "-m", "xdsl_escape", "run", "-", *options, input=module)
    assert (done.stdout, done.stderr) == (on_the_jvm(classes, name), "")


def test_a_jar_for_java_8_runs_too(tmp_path):
    old = javac(tmp_path / "old", "--release", "8", INPUTS / "Flows.java")
    with zipfile.ZipFile(tmp_path / "flows.jar", "w") as jar:
        for path in old.iterdir():
            jar.write(path, path.name)
    done = jvmobj("run", tmp_path / "flows.jar", "Flows.main", "-p", "")
    assert done.stdout == on_the_jvm(old, "Flows")


def functions(classes, entry):
    ops = compile_classes([classes], entry).module.ops
    return {op.sym_name.data for op in ops if isinstance(op, func.FuncOp)}


def test_only_the_classes_that_get_to_a_call_are_emitted(classes):
    names = functions(classes, "Cases.hashed")
    assert "Cases$Key.hashCode" in names
    assert "Cases$Bystander.hashCode" not in names


def test_a_check_has_ops_only_if_a_handler_waits_for_it(classes):
    assert "java.lang.Machine.divisionByZero" in functions(classes, "Cases.guarded")
    assert functions(classes, "Cases.divide") == {"run", "Cases.divide"}


def test_a_final_field_is_immutable_unless_it_can_be_read_early(classes):
    module = compile_classes([classes], "Language.main").module
    fields = {op.sym_name.data: op.immutable for op in module.walk() if isinstance(op, obj.FieldOp)}
    assert fields["label"] is not None
    assert fields["late"] is None


def line_of(method):
    lines = (INPUTS / "Cases.java").read_text(encoding="utf-8").splitlines()
    return next(number for number, line in enumerate(lines, 1) if f" {method}(" in line)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("divide", "division by zero"),
        ("uncaught", "java.lang.IllegalStateException"),
        ("miscast", "java.lang.ClassCastException: not a java.lang.String"),
        ("threaded", "java.lang.Thread.yield is not supported: jvmobj leaves out threads"),
        ("reading", "java.io.File is not supported: jvmobj leaves out I/O"),
        ("reflective", "java.lang.Class.getMethods"),
        ("ambiguous", "arrays do not carry their types"),
        ("arrayClass", "the class of an array is not supported"),
    ],
)
def test_a_program_stops_at_its_java_line(classes, capfd, method, cause):
    options = "--classpath", str(classes), "--entry", f"Cases.{method}", "-p", ""
    assert main(["run", *options, "0"]) == 1
    last = capfd.readouterr().err.splitlines()[-1]
    assert re.match(rf"Cases.java:{line_of(method)}:\d+: error: .*{re.escape(cause)}", last)


def test_a_refusal_that_is_not_reached_only_warns(classes, capfd):
    assert main(["run", "--classpath", str(classes), "--entry", "Cases.threaded", "7"]) == 0
    output, errors = capfd.readouterr()
    assert output == "7\n"
    assert errors.startswith(f"Cases.java:{line_of('threaded')}: warning: java.lang.Thread.yield")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Cases"], "the entry is written Class.method"),
        (["Absent.run"], "class Absent is not on the class path"),
        (["Cases.absent"], "Cases has no static method absent"),
        (["Cases.named"], "Cases.named must take numbers"),
        (["Cases.overflowing"], "catches java.lang.StackOverflowError, which jvmobj never throws"),
        (["Cases.divide"], "takes 1 argument(s), not 0"),
        (["Cases.divide", "x"], "is not a number"),
        (["Cases.divide", "2147483648"], "does not fit"),
        (["Cases.divide", "--classpath", "absent"], "has absent, which does not exist"),
        (["Cases.divide", "--classpath", __file__], "is neither a directory nor a jar"),
        (["Cases.divide", "--jdk", "absent"], "absent is no JDK"),
    ],
)
def test_a_bad_command_gets_one_error(classes, capfd, arguments, message):
    assert main(["run", "--classpath", str(classes), "--entry", *arguments]) == 1
    output, errors = capfd.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors


def test_a_missing_class_is_reported_where_it_is_needed(classes, tmp_path):
    shutil.copy(classes / "Cases.class", tmp_path)
    needed = rf"Cases\$\w+ is not on the class path, and Cases.java:{line_of('hashed')} needs it"
    with pytest.raises(Rejected, match=needed):
        compile_classes([tmp_path], "Cases.hashed")


def test_a_truncated_class_file_is_rejected_by_name(classes, tmp_path):
    whole = (classes / "Cases.class").read_bytes()
    for size in range(0, len(whole), len(whole) // 12):
        (tmp_path / "Cases.class").write_bytes(whole[:size])
        with pytest.raises(Rejected, match=r"Cases\.class is not a valid class file"):
            compile_classes([tmp_path], "Cases.divide")


def test_code_that_empties_its_stack_is_rejected(classes, tmp_path):
    whole, divide = (classes / "Cases.class").read_bytes(), b"\x10\x0c\x1a\x6c\xac"
    assert whole.count(divide) == 1
    (tmp_path / "Cases.class").write_bytes(whole.replace(divide, b"\0\0" + divide[2:]))
    with pytest.raises(Rejected, match=r"the code of Cases\.divide is malformed"):
        compile_classes([tmp_path], "Cases.divide")


def test_the_readme_is_true():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, expected in re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", README, re.M):
        done = run(f"({command}) 2>&1", shell=True, env=os.environ | {"PATH": path})
        assert done.stdout == expected
    assert all((FOLDER / target).exists() for target in re.findall(r"\]\((.*?)\)", README))


def test_it_imports_only_the_public_api():
    imported = set()
    for path in FOLDER.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {prefix + alias.name for alias in node.names}
    ours = {name for name in imported if name.startswith("xdsl_escape")}
    assert ours == {"xdsl_escape.api", "xdsl_escape.dialects.obj"}
