# pyright: reportMissingTypeStubs=false, reportUnknownMemberType=false
# pyright: reportUnknownArgumentType=false, reportUnknownVariableType=false
"""Keeps an array's own address where a conservative collector can see it, while it is in use.

    %before = getelementptr i64, ptr %array, i64 %minus_k    ; lifted out of a loop over a[i - k]
    ...
    %cell = getelementptr i64, ptr %before, i64 %i
    %x = load i64, ptr %cell
    call void asm sideeffect "", "r"(ptr %array)             ; or only %before would be left

Such an *anchor* makes no code, and holds the array no longer than its last access. It would stop
LLVM from vectorising, so anchors go into the optimised module. llvmlite can read that module, but
can add to it only as text. So the result is read again, and refused if any anchor is missing.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from llvmlite import binding
from llvmlite.binding import ValueKind, ValueRef

from xdsl_escape.support.graphs import post_order

_CHOICES = ("phi", "select", "freeze")
_ACCESSES = ("load", "store", "call", "atomicrmw", "cmpxchg")
_VARIABLES = (ValueKind.argument, ValueKind.instruction)
_PREFIX, _TWIN = "anchored.", ".origin"


def anchored(module: binding.ModuleRef) -> binding.ModuleRef:
    """Returns the module with its anchors, which the user's own collector needs too."""
    additions = _missing(module)
    if not additions:
        return module
    lines = str(module).split("\n")
    for at, line in enumerate(lines):
        for index, text in additions.get(line.partition(":")[0], ()):
            lines[at + 1 + index] += f"\n  {text}"
    result = binding.parse_assembly("\n".join(lines))
    result.verify()
    if _missing(result):
        raise AssertionError("an anchor was not put where it is needed")
    return result


def _missing(module: binding.ModuleRef) -> dict[str, list[tuple[int, str]]]:
    """Returns, by the label of each block, what must follow its instruction at each index."""
    additions, numbers = defaultdict[str, list[tuple[int, str]]](list), count()
    for function in module.functions:
        addresses = _Addresses(function, numbers)
        for block, index, text in addresses.missing() if addresses.indexed else ():
            additions[addresses.name_of(block)].append((index, text))
    return additions


class _Addresses:
    """Traces the addresses of one function to the objects that they were computed from."""

    def __init__(self, function: ValueRef, numbers: Iterator[int]):
        self._numbers = numbers
        self._blocks = {b: [(i, i.opcode) for i in b.instructions] for b in function.blocks}
        self._bases: dict[ValueRef, ValueRef] = {}
        self._choices: set[ValueRef] = set()
        self._slots: set[ValueRef] = set()
        users, starts = defaultdict[ValueRef, list[ValueRef]](list), list[ValueRef]()
        for instruction, opcode in (each for block in self._blocks.values() for each in block):
            if opcode == "getelementptr":
                base, *indices = instruction.operands
                self._bases[instruction] = base
                users[base].append(instruction)
                starts += [instruction] * any(index.value_kind in _VARIABLES for index in indices)
            elif opcode in _CHOICES and instruction.type.is_pointer:
                self._choices.add(instruction)
                for operand in instruction.operands:
                    users[operand].append(instruction)
            elif opcode == "alloca":
                self._slots.add(instruction)
        self.indexed = set(post_order(starts, users.__getitem__))
        """The addresses at a run-time offset from their object. No other can point outside it."""

    def missing(self) -> Iterator[tuple[ValueRef, int, str]]:
        for block, instructions in self._blocks.items():
            last_accesses: dict[str, int] = {}
            twins: dict[str, tuple[int, ValueRef]] = {}
            for index, (instruction, opcode) in enumerate(instructions):
                if opcode in _ACCESSES:
                    operands = list(instruction.operands)
                    if operands[-1].value_kind is ValueKind.inline_asm and len(operands) == 2:
                        last_accesses.pop(f"%{operands[0].name}", None)
                    # A tail call is given an address within its object, and has to stay last.
                    is_tail = opcode == "call" and instructions[index + 1][1] == "ret"
                    if not is_tail or operands[-1].name.startswith("llvm."):
                        used = filter(self.indexed.__contains__, operands)
                        last_accesses.update((self._origin(address), index) for address in used)
                elif instruction in self._choices:
                    twins.pop(f"%{instruction.name}", None)
                    if instruction in self.indexed:
                        twins[self._origin(instruction)] = index, instruction
            for name, (index, choice) in twins.items():
                yield block, index, f"{name} = {self._between_origins(choice)}"
            for origin, index in last_accesses.items():
                if origin != "null":
                    yield block, index, f'call void asm sideeffect "", "r"(ptr {origin}) nounwind'

    def name_of(self, value: ValueRef) -> str:
        """Returns a name that is unique in the module and needs no quotes, and gives it that."""
        if not value.name.startswith(_PREFIX):
            value.name = f"{_PREFIX}{next(self._numbers)}"
        return value.name

    def _origin(self, address: ValueRef) -> str:
        """Returns the object that it was computed from, or null for one that needs no anchor."""
        seen: set[ValueRef] = set()
        while address in self._bases and address not in seen:  # Dead code may have a cycle.
            seen.add(address)
            address = self._bases[address]
        is_variable = address.value_kind in _VARIABLES
        if not is_variable or address in self._slots or not address.type.is_pointer:
            return "null"
        is_twinned = address in self._choices and address in self.indexed
        return f"%{self.name_of(address)}{_TWIN if is_twinned else ''}"

    def _between_origins(self, choice: ValueRef) -> str:
        """Returns the same choice, made between the origins of its operands."""
        operands = list(choice.operands)
        if choice.opcode == "phi":
            pairs = zip(operands, choice.incoming_blocks, strict=True)
            arms = (f"[{self._origin(value)}, %{self.name_of(block)}]" for value, block in pairs)
            return f"phi ptr {', '.join(arms)}"
        if choice.opcode == "freeze":
            return f"freeze ptr {self._origin(operands[0])}"
        condition, *arms = operands
        is_variable = condition.value_kind in _VARIABLES
        tested = f"i1 %{self.name_of(condition)}" if is_variable else str(condition)
        return f"select {tested}, ptr {self._origin(arms[0])}, ptr {self._origin(arms[1])}"
