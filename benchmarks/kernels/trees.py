"""The control, in which every object escapes: each iteration builds a 127-node
tree and grafts it over a subtree of a 131071-node tree held in a global."""

from __future__ import annotations


class Tree:
    left: Tree | None
    right: Tree | None
    value: int

    def __init__(self, left: Tree | None, right: Tree | None, value: int) -> None:
        self.left = left
        self.right = right
        self.value = value


root: Tree | None = None


def step(s: int) -> int:
    return (s + (s << 7) + 12345) & 0x7FFFFFFF


def build(depth: int, value: int) -> Tree:
    if depth == 0:
        return Tree(None, None, value)
    return Tree(build(depth - 1, value + 1), build(depth - 1, value ^ depth), value)


def weigh(tree: Tree | None) -> int:
    if tree is None:
        return 0
    return tree.value + weigh(tree.left) + weigh(tree.right)


def graft(branch: Tree, path: int) -> None:
    global root
    node = root
    for level in range(1, 10):
        if node is not None:
            node = node.left if ((path >> level) & 1) == 0 else node.right
    if node is not None:
        if (path & 1) == 0:
            node.left = branch
        else:
            node.right = branch


def run(n: int) -> int:
    global root
    root = build(16, 0)
    s = 1
    total = 0
    for _ in range(0, n):
        s = step(s)
        branch = build(6, (s >> 11) & 1023)
        total = total + weigh(branch)
        graft(branch, s >> 21)
    return total + weigh(root)
