"""Keeps an array's own address where a conservative collector can see it, while it is in use.

    %before = getelementptr i64, ptr %array, i64 %minus_k    ; lifted out of a loop over a[i - k]
    ...
    %cell = getelementptr i64, ptr %before, i64 %i
    %x = load i64, ptr %cell
    call void asm sideeffect "", "r"(ptr %array)             ; or only %before would be left

An anchor makes no code, but would stop LLVM from vectorising. So anchors go into the optimised
program, as text, since llvmlite cannot edit a module.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from llvmlite import binding

from xdsl_escape.support.graphs import post_order

_NAME = r'%(?:[-\w$.]+|"[^"]*")'
_WORD = re.compile(rf'{_NAME}|"[^"]*"')
_BODY = re.compile(r"^define .*\{\n(?:.*\n)*?(?=\}$)", re.M)
_OFFSET = re.compile(rf"  ({_NAME}) = getelementptr .*?, (ptr|<[^>]*ptr>) ({_NAME})(, .*)")
_CHOICE = re.compile(rf"  ({_NAME}) = ((?:phi|freeze|select i1 \S+,) ptr .*)")
_SLOT = re.compile(rf"  ({_NAME}) = alloca ")
_ACCESS = re.compile(rf"  (?:{_NAME} = )?(?:load|store|(?:tail )?call) (.*)")


def anchored(module: binding.ModuleRef) -> binding.ModuleRef:
    """Even without libgc, since the user's allocator may be a collector."""
    text = str(module)
    new = with_anchors(text)
    return module if new == text else binding.parse_assembly(new)


def with_anchors(text: str) -> str:
    return _BODY.sub(lambda body: _anchored_body(body[0]), text)


def _anchored_body(body: str) -> str:
    addresses = _Addresses(body.split("\n"))
    if not addresses.indexed:
        return body
    return "\n\n".join(_anchored_block(block, addresses) for block in body.split("\n\n"))


class _Addresses:
    """Those of one function, traced to the objects that they were computed from."""

    def __init__(self, lines: Sequence[str]):
        self._offsets = {found[1]: found for found in map(_OFFSET.match, lines) if found}
        self._choices = {found[1]: found for found in map(_CHOICE.match, lines) if found}
        self.slots = {found[1] for found in map(_SLOT.match, lines) if found}

        users = defaultdict[str, list[str]](list)
        for name, offset in self._offsets.items():
            users[offset[3]].append(name)
        for name, choice in self._choices.items():
            for word in _WORD.findall(choice[2]):
                users[word].append(name)
        starts = [name for name, offset in self._offsets.items() if "%" in offset[4]]
        self.indexed = set(post_order(starts, users.__getitem__))
        """Those at a run-time offset from their object. No other can point outside it."""

    def origin(self, address: str) -> str | None:
        """None if there is a vector of them."""
        seen: set[str] = set()
        type = "ptr"
        while address in self._offsets and address not in seen:  # Dead code may have a cycle.
            seen.add(address)
            type, address = self._offsets[address].group(2, 3)
        if address in self._choices and address in self.indexed:
            return '%"origin of {}"'.format(address.strip('%"'))
        return address if type == "ptr" else None

    def twin(self, choice: re.Match[str]) -> str:
        """The same choice, between the origins."""
        origins = _WORD.sub(lambda word: self.origin(word[0]) or word[0], choice[2])
        return f"  {self.origin(choice[1])} = {origins}"


def _anchored_block(block: str, addresses: _Addresses) -> str:
    lines = block.split("\n")
    last_uses: dict[str | None, int] = {}
    for at, line in enumerate(lines):
        if access := _ACCESS.match(line):
            used = (word for word in _WORD.findall(access[1]) if word in addresses.indexed)
            last_uses.update((addresses.origin(address), at) for address in used)
        elif (choice := _CHOICE.match(line)) and choice[1] in addresses.indexed:
            lines[at] += "\n" + addresses.twin(choice)
    for origin, at in last_uses.items():
        if origin is not None and origin not in addresses.slots:
            lines[at] += f'\n  call void asm sideeffect "", "r"(ptr {origin}) nounwind'
    return "\n".join(lines)
