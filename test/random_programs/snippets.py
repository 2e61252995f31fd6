"""Finds a piece of Python by its syntax tree, wherever it has moved and however it is laid out.

Up to half of its names may have changed, if each has changed throughout. The place that keeps the
most names is the one.
"""

import ast
from collections import defaultdict
from copy import deepcopy
from functools import cache

# These fields hold identifiers. An attribute is renamed apart from a variable that is spelt alike.
_NAME_FIELDS = {ast.Name: "id", ast.Attribute: "attr", ast.keyword: "arg"}


def parse_snippet(text):
    (statement,) = ast.parse(text).body
    return statement.value if isinstance(statement, ast.Expr) else statement


def name_of(node):
    return (field := _NAME_FIELDS.get(type(node))) and (field, getattr(node, field))


def names_in(tree):
    return list(dict.fromkeys(filter(None, map(name_of, ast.walk(tree)))))


def renamed(tree, renaming):
    for node in ast.walk(tree := deepcopy(tree)):
        if (name := name_of(node)) in renaming:
            setattr(node, *renaming[name])
    return tree


def _matches(pattern, code, renaming):
    """Adds to `renaming` what each name of the pattern is called in the code."""
    if type(pattern) is not type(code):
        return False
    if isinstance(pattern, list):
        pairs = zip(pattern, code, strict=True)
        return len(pattern) == len(code) and all(_matches(*pair, renaming) for pair in pairs)
    if not isinstance(pattern, ast.AST):
        return pattern == code
    if (name := name_of(pattern)) and renaming.setdefault(name, name_of(code)) != name_of(code):
        return False
    fields = (field for field in pattern._fields if field != _NAME_FIELDS.get(type(pattern)))
    return all(_matches(getattr(pattern, f), getattr(code, f), renaming) for f in fields)


@cache
def _nodes_by_type(tree):
    nodes = defaultdict(list)
    for node in ast.walk(tree):
        nodes[type(node)].append(node)
    return nodes


class Sources:
    def __init__(self, trees):
        """`trees` has the syntax tree of each file."""
        self.trees = trees

    def places(self, snippet):
        """Returns the file, the node and the renaming of each match that none is better than."""
        pattern, by_names_kept = parse_snippet(snippet), {}
        alike = (
            (f, n) for f, tree in self.trees.items() for n in _nodes_by_type(tree)[type(pattern)]
        )
        for file, node in alike:
            if _matches(pattern, node, renaming := {}):
                kept = sum(old == new for old, new in renaming.items())
                if 2 * kept >= len(renaming) == len(set(renaming.values())):
                    by_names_kept.setdefault(kept, []).append((file, node, renaming))
        return by_names_kept[max(by_names_kept)] if by_names_kept else []

    def replace(self, snippet, replacement):
        """Returns the file that has the snippet, and its tree with the replacement instead."""
        if len(places := self.places(snippet)) != 1:
            raise LookupError(f"`{snippet}` is in {len(places)} places")
        ((file, node, renaming),) = places
        new = renamed(parse_snippet(replacement), renaming)
        if isinstance(node, ast.stmt) and isinstance(new, ast.expr):
            new = ast.Expr(new)
        # A copy takes whatever its memo gives for a node.
        memo = {id(node): new}
        return file, deepcopy(self.trees[file], memo)


def read_sources(folder):
    files = sorted(folder.rglob("*.py"))
    return Sources({file.relative_to(folder): ast.parse(file.read_bytes()) for file in files})
