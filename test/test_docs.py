"""The README and the docs say what the code does. CONTRIBUTING.md lists the conventions."""

import ast
import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from xdsl.parser import Parser

from xdsl_escape.analysis.cfg.verify import verify
from xdsl_escape.api.pipeline import new_context
from xdsl_escape.cli import _COMMANDS, main
from xdsl_escape.dialects.obj import Obj
from xdsl_escape.universe import UNIVERSE

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "xdsl_escape"
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
FENCE = re.compile(r"^(?:<!-- printed by: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    text: str
    printed_by: str | None
    latest_module: str


def blocks(language, *, printed=False):
    """Test parameters, named by their page and line."""
    found = []
    for page, content in PAGES.items():
        latest_module = ""
        for match in FENCE.finditer(content):
            command, kind, text = match.groups()
            if kind == language and (command is not None) == printed:
                line = content.count("\n", 0, match.start()) + 1
                found.append(pytest.param(Block(text, command, latest_module), id=f"{page}:{line}"))
            if kind == "mlir" and command is None:
                latest_module = text
    return found


def shell(command, stdin=""):
    """What it prints on both streams, with the commands of this environment."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        command,
        shell=True,
        cwd=ROOT,
        env=os.environ | {"PATH": path},
        input=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ).stdout


def unindented(text):
    return "".join(f"{line.strip()}\n" for line in text.splitlines())


def sections(page):
    """The text under each heading, by its anchor."""
    _, *parts = re.split(r"^#+ (.*)$", FENCE.sub("", PAGES[page]), flags=re.M)
    anchors = (re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in parts[::2])
    return dict(zip(anchors, parts[1::2], strict=True))


@pytest.mark.parametrize("block", blocks("mlir"))
def test_a_module_verifies(block):
    verify(Parser(new_context(), block.text).parse_module())


@pytest.mark.parametrize("block", [b for b in blocks("mlir") if "// RUN:" in b.values[0].text])
def test_a_filecheck_example_passes_under_the_documented_lit_configuration(block, tmp_path):
    (configuration,) = blocks("py")
    (tmp_path / "lit.cfg.py").write_text(configuration.values[0].text, encoding="utf-8")
    (tmp_path / "example.mlir").write_text(block.text, encoding="utf-8")
    assert "Passed: 1 " in shell(f"LIT_OPTS= lit -v {shlex.quote(str(tmp_path))}")


@pytest.mark.parametrize("block", blocks("mlir", printed=True))
def test_printed_ir_is_current(block):
    printed = "\n" + unindented(shell(block.printed_by, block.latest_module))
    for piece in unindented(block.text).split("// ...\n"):
        assert f"\n{piece}" in printed
        printed = "\n" + printed.partition(f"\n{piece}")[2]


@pytest.mark.parametrize("block", blocks("console"))
def test_a_transcript_is_current(block):
    if "xdsl-escape build" in block.text and not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    for exchange in re.split(r"^\$ ", block.text, flags=re.M)[1:]:
        command, _, expected = exchange.partition("\n")
        assert shell(command) == expected


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_the_python_of_a_page_runs_as_one_program(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    exec("\n".join(text for _, kind, text in FENCE.findall(PAGES[page]) if kind == "python"), {})


def test_the_readme_example_prints_what_it_says():
    readme = PAGES["README.md"]
    loop = re.search(r"for p in .*done", readme)[0]
    printed = shell(loop.replace(".venv/bin/", ""))
    (result,) = set(re.findall(r"^\d+$", printed, re.M))
    before, after = re.findall(r"heap_allocations: (\d+)", printed)
    assert f"print `{result}`, and `heap_allocations` falls from {before} to {after}." in readme


def test_ci_runs_the_readme_test_command():
    (command,) = (line for line in PAGES["README.md"].splitlines() if "bin/pytest" in line)
    assert command in (ROOT / ".ci" / "run").read_text().splitlines()


def test_the_dialect_page_has_every_op_and_type():
    in_tables = "\n".join(re.findall(r"^\|[^|]*", PAGES["docs/manual/dialect.md"], re.M))
    names = {definition.name for definition in (*Obj.operations, *Obj.attributes)}
    assert set(re.findall(r"\bobj\.\w+", in_tables)) == names


@pytest.mark.parametrize("name", UNIVERSE.all_passes)
def test_a_pass_has_a_section_with_its_options_and_defaults(name):
    pass_class = UNIVERSE.all_passes[name]()
    section = sections("docs/manual/passes.md")[name]
    assert f"`{pass_class.__name__}`" in section
    assert pass_class.__module__ == f"xdsl_escape.passes.{name.replace('-', '_')}"
    documented = re.findall(r"^\| `(.+?)` \| `(.*?)` \|", section, re.M)
    assert dict(documented) == {
        option.name.replace("_", "-"): str(option.default).lower()
        for option in dataclasses.fields(pass_class)
    }


@pytest.mark.parametrize("command", _COMMANDS)
def test_a_command_is_documented_with_its_options(command, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"^  (--?[\w-]+)", capsys.readouterr().out, re.M)) - {"-h"}
    pages = "".join(text for text in PAGES.values() if f"xdsl-escape {command}" in text)
    assert [option for option in sorted(options) if f"`{option}" not in pages] == []


def links(page):
    """The path from the root, and the anchor, of each link within the repository."""
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", FENCE.sub("", PAGES[page])):
        yield os.path.normpath(Path(page).parent / file) if file else page, anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert (ROOT / target).exists()
        assert not anchor or anchor in sections(target)


def test_the_readme_or_an_index_lists_every_page():
    indexes = [page for page in PAGES if page.endswith("README.md")]
    listed = {target for index in indexes for target, _ in links(index)}
    assert PAGES.keys() - listed <= {"README.md"}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_follow_the_table_of_layers():
    rows = re.findall(r"^\| `(\w+)` \|(.*)\|$", sections("docs/architecture.md")["layers"], re.M)
    allowed = {layer: {layer, *re.findall(r"\w+", others)} for layer, others in rows}
    assert allowed.keys() == {path.parent.name for path in SOURCE.glob("*/__init__.py")}
    violations = [
        f"{path.relative_to(ROOT)} imports {name}"
        for layer in allowed
        for path in (SOURCE / layer).rglob("*.py")
        for name in imported_names(path)
        if name.startswith("xdsl_escape.") and name.split(".")[1] in allowed.keys() - allowed[layer]
    ]
    lowering = "xdsl_escape.rewrite.exceptions.lower_exceptions"
    assert violations == [f"xdsl_escape/analysis/escape/lowered.py imports {lowering}"]


def test_an_underscore_marks_each_module_that_only_its_own_package_imports():
    imports = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): [
            *imported_names(path)
        ]
        for path in SOURCE.rglob("*.py")
    }
    public = {"xdsl_escape.dialects.obj", "xdsl_escape.analysis.escape"}
    public |= {load().__module__ for load in UNIVERSE.all_passes.values()}

    def is_within(name, package):
        return f"{name}.".startswith(f"{package}.")

    def is_misnamed(module):
        package, _, name = module.rpartition(".")
        outside = (names for user, names in imports.items() if not is_within(user, package))
        is_shared = any(is_within(one, module) for names in outside for one in names)
        return name.startswith("_") == is_shared

    nested = sorted(module for module in imports.keys() - public if module.count(".") > 1)
    assert [*filter(is_misnamed, nested)] == []


def test_only_the_escape_analysis_knows_its_solver():
    users = {
        path.parent.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if any("points_to.solver" in name for name in imported_names(path))
        or "points_to.solver" in path.read_text()
    }
    assert users == {"analysis/points_to", "analysis/escape"}
