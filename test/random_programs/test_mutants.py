"""Each mutant has one place in the plugin, and keeps it through a renaming and a move."""

import ast
import builtins
from pathlib import Path

import pytest

from random_programs import mutants
from random_programs.faults import MUTANTS
from random_programs.snippets import Sources, names_in, parse_snippet, read_sources, renamed

every_edit = pytest.mark.parametrize(
    ("right", "wrong"),
    [pytest.param(*edit, id=mutant.fault) for mutant in MUTANTS for edit in mutant.edits],
)


@pytest.fixture(scope="module")
def sources():
    return read_sources(mutants.SOURCE)


@every_edit
def test_a_mutant_applies_in_one_place(sources, right, wrong):
    file, tree = sources.replace(right, wrong)
    assert ast.dump(tree) != ast.dump(sources.trees[file])
    compile(ast.unparse(tree), file, "exec")


@every_edit
def test_a_mutant_survives_a_renaming_and_a_move(sources, right, wrong):
    """Every third name changes, in the file that has the mutant. It is laid out anew, too."""
    ((file, node, renaming),) = sources.places(right)
    # The table may be one renaming behind already.
    right, wrong = ast.unparse(node), ast.unparse(renamed(parse_snippet(wrong), renaming))
    names = [(field, name) for field, name in names_in(node) if not hasattr(builtins, name)]
    changes = {(field, name): (field, f"new_{name}") for field, name in names[1::3]}
    assert changes

    trees = {other: tree for other, tree in sources.trees.items() if other != file}
    trees[Path("moved.py")] = ast.parse(ast.unparse(renamed(sources.trees[file], changes)))
    found, tree = Sources(trees).replace(right, wrong)
    _, expected = sources.replace(right, wrong)
    assert (found.name, ast.dump(tree)) == ("moved.py", ast.dump(renamed(expected, changes)))


@pytest.mark.parametrize(
    ("code", "places"),
    [
        ("keep(a, b, a)\nkeep(a, b, a)", 2),
        ("keep(a, b, b)", 0),
        ("keep(a, a, a)", 0),
        ("drop(x, b, x)", 0),
    ],
    ids=["twice", "one name for two", "two names made one", "most names changed"],
)
def test_a_doubtful_place_is_refused(code, places):
    with pytest.raises(LookupError, match=f"in {places} places"):
        Sources({"file": ast.parse(code)}).replace("keep(a, b, a)", "a")


@pytest.mark.parametrize(
    ("change", "report"),
    [("None", "seed"), ("no_such_name", "BROKEN")],
)
def test_only_a_wrong_program_counts_as_a_catch(sources, change, report):
    mutant = next(mutant for mutant in MUTANTS if mutant.fault == "a zone is never released")
    is_caught, said = mutants.hunt(mutant._replace(wrong=change), sources, count=0)
    assert (is_caught, said[: len(report)]) == (report == "seed", report)
