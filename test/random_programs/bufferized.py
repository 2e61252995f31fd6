"""Programs as a bufferizer leaves them: views, `linalg`, `affine`, and frees under ownership flags.

Each block ends by freeing what it owns, unless it passes that on, which it finds out by comparing
addresses. A third of the programs free nothing. Only the first `CELLS` cells of a buffer are used,
and they are filled at once, so a large buffer costs the interpreter little.
"""

from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

CELLS = 4
_LIBRARY = (Path(__file__).parent / "Inputs" / "ownership.mlir").read_text(encoding="utf-8")
_WINDOW = f"memref<{CELLS}xi64, strided<[1]>>"
_EACH = "affine_map<(d0) -> (d0)>"
_BACKWARDS = f"affine_map<(d0) -> ({CELLS - 1} - d0)>"


class _Helper(NamedTuple):
    name: str
    parameters: int
    results: int


def program(random):
    length = random.choice(["?", CELLS, 600])
    type, frees = f"memref<{length}xi64>", random.random() < 0.67
    texts, helpers = [], []
    for number in range(random.randint(0, 3)):
        helper = _Helper(f"@helper{number}", random.randint(0, 2), random.choice([0, 1, 1, 2]))
        texts.append(_Function(random, type, frees, helpers).write(helper))
        helpers = [*helpers, helper]
    texts.append(_Function(random, type, frees, helpers).write(_Helper("@main", 0, 0)))
    return "\n".join([*texts, _LIBRARY.replace("BUFFER", type)])


class _Function:
    def __init__(self, random, type, frees, helpers):
        self.random, self.type, self.frees, self.helpers = random, type, frees, helpers
        self.lines, self.names = [], (f"%v{number}" for number in count())
        self.numbers, self.buffers = ["%x"], []
        self.owned = {}
        """The flag of each buffer that the present block may have to free."""
        self.depth = 0

    def write(self, helper):
        self.buffers += (next(self.names) for _ in range(helper.parameters))
        parameters = ", ".join(["%x: i64", *(f"{name}: {self.type}" for name in self.buffers)])
        self.lines += (f"%c{n} = arith.constant {n} : index" for n in range(CELLS + 1))
        self.lines += (f"%{flag} = arith.constant {flag}" for flag in ("true", "false"))
        if is_main := helper.name == "@main":
            self.counted_loop()
        self.statements(3 if is_main else 4)
        results = []
        for _ in range(helper.results):
            results.append(self.own_copy(self.buffer(), results))
        number = self.number()
        self.settle(results)
        types = ", ".join(["i64", *[self.type] * len(results)])
        self.lines.append(f"func.return {', '.join([number, *results])} : {types}")
        private = "" if is_main or self.chance(0.2) else "private "
        attributes = "attributes {no_inline} " if self.chance(0.6) else ""
        head = f"func.func {private}{helper.name}({parameters}) -> ({types}) {attributes}{{"
        return "\n".join([head, *(f"  {line}" for line in self.lines), "}\n"])

    def chance(self, probability):
        return self.random.random() < probability

    def define(self, text):
        self.lines.append(f"{(name := next(self.names))} = {text}")
        return name

    def define_all(self, number, text):
        names = [next(self.names) for _ in range(number)]
        self.lines.append(f"{', '.join(names)} = {text}" if names else text)
        return names

    def number(self):
        return self.random.choice(self.numbers[-3:])

    def index(self, bound):
        whole = self.define(f"arith.index_cast {self.number()} : i64 to index")
        return self.define(f"arith.remui {whole}, %c{bound} : index")

    def flag(self):
        return self.define(f"arith.cmpi eq, {self.index(2)}, %c0 : index")

    def buffer(self):
        return self.random.choice(self.buffers[-5:]) if self.buffers else self.fresh()

    def note(self, number):
        mixed = self.define(f"func.call @mix({self.numbers[-1]}, {number}) : (i64, i64) -> i64")
        self.numbers.append(mixed)
        self.lines.append(f'printf.print_format "{{}}\\n", {mixed} : i64')

    def statements(self, most):
        simple = [self.fresh, self.fresh, self.load, self.load, self.generic, self.affine]
        simple += [
            self.view,
            self.select,
            self.compare,
            self.compare,
            self.hand_over,
            *[self.call] * 4,
        ]
        nested = [self.branch, self.branch, self.counted_loop, self.while_loop]
        for _ in range(self.random.randint(1, most)):
            self.random.choice(simple + nested * (self.depth < 2))()

    # Buffers

    def allocate(self):
        size = ""
        if "?" in self.type:
            size = self.define(f"arith.constant {self.random.choice([CELLS, 200])} : index")
            if self.buffers and self.chance(0.4):
                source = self.buffer()
                size = self.define(f'"memref.dim"({source}, %c0) : ({self.type}, index) -> index')
            elif self.chance(0.6):
                size = self.define(f"arith.addi {size}, {self.index(CELLS)} : index")
        alignment = " {alignment = 64 : i64}" if self.chance(0.5) else ""
        return self.define(f"memref.alloc({size}){alignment} : {self.type}")

    def filled(self, source=None):
        new = self.allocate()
        if source is None:
            fill = f"linalg.fill ins({self.number()} : i64) outs({self.window(new)} : {_WINDOW})"
            self.lines.append(fill)
        else:
            ends = f"{self.window(source)}, {self.window(new)}"
            self.lines.append(f'"memref.copy"({ends}) : ({_WINDOW}, {_WINDOW}) -> ()')
        return new

    def fresh(self):
        return self.gain(self.filled(self.buffer() if self.buffers and self.chance(0.4) else None))

    def gain(self, buffer, flag="%true"):
        self.buffers.append(buffer)
        self.owned[buffer] = flag
        return buffer

    def own_copy(self, buffer, results):
        """A result must belong to the caller, and be none of the other results."""
        is_fit = self.owned.get(buffer) == "%true" and buffer not in results
        return buffer if is_fit else self.gain(self.filled(buffer))

    def window(self, buffer):
        return self.define(f"memref.subview {buffer}[0] [{CELLS}] [1] : {self.type} to {_WINDOW}")

    def base(self, buffer):
        types = f"({self.type}) -> (memref<i64>, index, index, index)"
        return self.define_all(4, f'"memref.extract_strided_metadata"({buffer}) : {types}')[0]

    def address(self, buffer):
        buffer, type = self.under_any_name(buffer)
        taken = f'"memref.extract_aligned_pointer_as_index"({buffer}) : ({type}) -> index'
        return self.define(taken)

    def under_any_name(self, buffer):
        return (self.base(buffer), "memref<i64>") if self.chance(0.5) else (buffer, self.type)

    # Statements

    def load(self):
        read = [self.read, self.read, self.read_a_clone, self.read_as_bytes][len(self.lines) % 4]
        self.note(read(self.buffer(), self.index(CELLS)))

    def read(self, buffer, index):
        return self.define(f"memref.load {buffer}[{index}] : {self.type}")

    def read_a_clone(self, buffer, index):
        clone = self.define(f'"bufferization.clone"({buffer}) : ({self.type}) -> {self.type}')
        self.lines.append(f"memref.store %x, {buffer}[%c0] : {self.type}")
        number = self.read(clone, index)
        self.lines += [f"memref.dealloc {clone} : {self.type}"] * self.frees
        return number

    def read_as_bytes(self, buffer, index):
        """Two views of one buffer overlap."""
        type, viewed = f"memref<{8 * CELLS + 8}xi8>", f"memref<{CELLS}xi64>"
        whole = self.define(f"memref.alloc() : {type}")
        low, high = (
            self.define(f"memref.view {whole}[{shift}][] : {type} to {viewed}")
            for shift in ("%c0", self.define("arith.constant 8 : index"))
        )
        self.lines.append(f"linalg.fill ins(%x : i64) outs({low} : {viewed})")
        self.lines.append(f"memref.store %x, {low}[%c1] : {viewed}")
        self.lines.append(f"memref.store {self.read(buffer, index)}, {high}[%c0] : {viewed}")
        number = self.define(f"memref.load {low}[%c1] : {viewed}")
        self.lines += [f"memref.dealloc {whole} : {type}"] * self.frees
        return number

    def generic(self):
        source, target, table = self.buffer(), self.buffer(), self.buffer()
        operands = f"ins({self.window(source)} : {_WINDOW}) outs({self.window(target)} : {_WINDOW})"
        maps = f"indexing_maps = [{self.random.choice([_EACH, _BACKWARDS])}, {_EACH}]"
        value, old = next(self.names), next(self.names)
        self.lines.append(f'linalg.generic {{{maps}, iterator_types = ["parallel"]}} {operands} {{')
        self.lines.append(f"^body({value}: i64, {old}: i64):")
        if self.chance(0.4):
            at = self.define("linalg.index 0 : index")
            old = self.define(f"memref.load {table}[{at}] : {self.type}")
        mixed = f"func.call @mix({value}, {old}) : (i64, i64) -> i64"
        new = self.define(mixed if self.chance(0.4) else f"arith.addi {value}, {old} : i64")
        self.lines += [f"linalg.yield {new} : i64", "}"]

    def affine(self):
        source, target, counter = self.buffer(), self.buffer(), next(self.names)
        bounds = (
            f"lowerBoundMap = affine_map<() -> (0)>, upperBoundMap = affine_map<() -> ({CELLS})>"
        )
        rest = "step = 1 : index, operandSegmentSizes = array<i32: 0, 0, 0>"
        self.lines += [f'"affine.for"() <{{{bounds}, {rest}}}> ({{', f"^body({counter}: index):"]
        map = self.random.choice([_BACKWARDS, f"affine_map<(d0) -> ((d0 - 7) mod {CELLS})>"])
        load = f'"affine.load"({source}, {counter}) <{{map = {map}}}> : ({self.type}, index) -> i64'
        value = self.define(f"arith.addi {self.define(load)}, {self.number()} : i64")
        store = f'"affine.store"({value}, {target}, {counter}) <{{map = {_EACH}}}>'
        self.lines.append(f"{store} : (i64, {self.type}, index) -> ()")
        self.lines += ['"affine.yield"() : () -> ()', "}) : () -> ()"]

    def view(self):
        size = "%c4" if "?" in self.type else self.type.removeprefix("memref<").split("x")[0]
        geometry = f"offset: [0], sizes: [{size}], strides: [1] : memref<i64> to {self.type}"
        base = self.base(self.buffer())
        self.buffers.append(self.define(f"memref.reinterpret_cast {base} to {geometry}"))

    def select(self):
        choice = f"arith.select {self.flag()}, {self.buffer()}, {self.buffer()} : {self.type}"
        self.buffers.append(self.define(choice))

    def compare(self):
        # A buffer that is dropped unfreed is dead when the second is made, yet must differ from it.
        first = self.address(self.filled() if self.chance(0.5) else self.buffer())
        second = self.address(self.fresh() if self.chance(0.7) else self.buffer())
        same = self.define(f"arith.cmpi eq, {first}, {second} : index")
        self.note(self.define(f"arith.extui {same} : i1 to i64"))

    def hand_over(self):
        callee, buffer = "@hidden_look", self.buffer()
        if self.frees and self.chance(0.7):
            callee, buffer = (
                self.random.choice(["@consume", "@hidden_consume"]),
                self.filled(buffer),
            )
        self.lines.append(f"func.call {callee}({buffer}) : ({self.type}) -> ()")

    def call(self):
        if not self.helpers:
            return
        helper = self.random.choice(self.helpers)
        operands = ", ".join([self.number(), *(self.buffer() for _ in range(helper.parameters))])
        given, made = (", ".join(["i64", *[self.type] * n]) for n in helper[1:])
        text = f"func.call {helper.name}({operands}) : ({given}) -> ({made})"
        number, *results = self.define_all(1 + helper.results, text)
        self.note(number)
        for result in results:
            self.gain(result)

    # Control flow. Each buffer that it passes on goes with a flag.

    @contextmanager
    def block(self, carried=()):
        outer = self.numbers, self.buffers, self.owned
        self.numbers, self.buffers, self.owned = [*self.numbers], [*self.buffers], {}
        self.gain_all(carried)
        self.depth += 1
        yield
        self.depth -= 1
        self.numbers, self.buffers, self.owned = outer

    def gain_all(self, pairs):
        for buffer, flag in zip(pairs[::2], pairs[1::2], strict=True):
            self.gain(buffer, flag)

    def pair_types(self, number):
        return ", ".join([self.type, "i1"] * number)

    def run_and_yield(self, number, first=()):
        self.statements(4)
        if self.owned and self.chance(0.4):
            old, new = next(iter(self.owned)), self.gain(self.filled())
            self.note(self.define(f"memref.load {old}[%c0] : {self.type}"))
            kept = [new, *(self.buffer() for _ in range(number - 1))]
        else:
            kept = [self.buffer() for _ in range(number)]
        pairs = [value for pair in zip(kept, self.settle(kept), strict=True) for value in pair]
        types = ", ".join(filter(None, ["index" if first else "", self.pair_types(number)]))
        self.lines.append(f"scf.yield {', '.join([*first, *pairs])} : {types}")

    def borrowed(self, number):
        return [value for _ in range(number) for value in (self.buffer(), "%false")]

    def branch(self):
        number = self.random.randint(1, 2)
        results = self.define_all(
            2 * number, f"scf.if {self.flag()} -> ({self.pair_types(number)}) {{"
        )
        for end in ("} else {", "}"):
            with self.block():
                self.run_and_yield(number)
            self.lines.append(end)
        self.gain_all(results)

    def counted_loop(self):
        number = self.random.randint(1, 2)
        first, trips = self.borrowed(number), self.index(CELLS) if self.chance(0.3) else "%c3"
        counter, *carried = (next(self.names) for _ in range(1 + 2 * number))
        starts = ", ".join(f"{name} = {value}" for name, value in zip(carried, first, strict=True))
        head = f"scf.for {counter} = %c0 to {trips} step %c1 iter_args({starts})"
        results = self.define_all(2 * number, f"{head} -> ({self.pair_types(number)}) {{")
        with self.block(carried):
            self.note(self.define(f"arith.index_cast {counter} : index to i64"))
            self.run_and_yield(number)
        self.lines.append("}")
        self.gain_all(results)
        self.load()

    def while_loop(self):
        first, types = ["%c0", *self.borrowed(1)], f"index, {self.pair_types(1)}"
        before, after = ([next(self.names) for _ in first] for _ in range(2))
        starts = ", ".join(f"{name} = {value}" for name, value in zip(before, first, strict=True))
        results = self.define_all(3, f"scf.while ({starts}) : ({types}) -> ({types}) {{")
        goes_on = self.define(f"arith.cmpi ult, {before[0]}, %c2 : index")
        self.lines += [f"scf.condition({goes_on}) {', '.join(before)} : {types}", "} do {"]
        self.lines.append(f"^body({after[0]}: index, {after[1]}: {self.type}, {after[2]}: i1):")
        with self.block(after[1:]):
            self.run_and_yield(1, first=[self.define(f"arith.addi {after[0]}, %c1 : index")])
        self.lines.append("}")
        self.gain_all(results[1:])

    # Frees

    def settle(self, kept):
        """Frees what the block owns, but for these buffers, and returns their flags."""
        owned = self.owned
        if not self.frees or not owned:
            return ["%false"] * len(kept)
        if len(owned) == 1 and kept == [*owned]:
            return [*owned.values()]
        way = self.settle_by_tables if self.chance(0.4) else self.settle_in_line
        due, flags = way([*map(self.address, owned)], [*owned.values()], [*map(self.address, kept)])
        for buffer, flag in zip(owned, due, strict=True):
            name, type = self.under_any_name(buffer)
            self.lines += [f"scf.if {flag} {{", f"memref.dealloc {name} : {type}", "}"]
        return flags

    def settle_in_line(self, addresses, flags, kept):
        due, passed = [], ["%false"] * len(kept)
        for address, flag in zip(addresses, flags, strict=True):
            for position, other in enumerate(kept):
                same = self.define(f"arith.cmpi eq, {address}, {other} : index")
                both = self.define(f"arith.andi {same}, {flag} : i1")
                passed[position] = self.define(f"arith.ori {passed[position]}, {both} : i1")
            rivals = [*((other, "%true") for other in kept), *zip(addresses, due, strict=False)]
            for other, takes_it in rivals:
                differs = self.define(f"arith.cmpi ne, {address}, {other} : index")
                leaves_it = self.define(f"arith.xori {takes_it}, %true : i1")
                is_left = self.define(f"arith.ori {differs}, {leaves_it} : i1")
                flag = self.define(f"arith.andi {flag}, {is_left} : i1")
            due.append(flag)
        return due, passed

    def settle_by_tables(self, addresses, flags, kept):
        contents = [addresses, flags, kept, [None] * len(flags), [None] * len(kept)]
        elements = ["index", "i1", "index", "i1", "i1"]
        tables = [self.table(*pair) for pair in zip(contents, elements, strict=True)]
        types = [f"memref<?x{element}>" for element in elements]
        self.lines.append(f"func.call @settle({', '.join(tables)}) : ({', '.join(types)}) -> ()")
        answers = [
            [self.define(f"memref.load {table}[{self.at(n)}] : memref<?xi1>") for n in range(size)]
            for table, size in ((tables[3], len(flags)), (tables[4], len(kept)))
        ]
        self.lines += (
            f"memref.dealloc {t} : {type}" for t, type in zip(tables, types, strict=True)
        )
        return answers

    def table(self, values, element):
        type = f"memref<{len(values)}x{element}>"
        table = self.define(f"memref.alloc() : {type}")
        for position, value in enumerate(values):
            if value is not None:
                self.lines.append(f"memref.store {value}, {table}[{self.at(position)}] : {type}")
        return self.define(f'"memref.cast"({table}) : ({type}) -> memref<?x{element}>')

    def at(self, position):
        return self.define(f"arith.constant {position} : index")
