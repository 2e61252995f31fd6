"""Random programs that hold large arrays, to test that optimised code keeps no more alive.

`python -m random_programs.memory --count 100`, from `test`. Each statement needs a few *units* of
memory at its peak and then drops them. A slot, spare or zone that held on would add many more.
"""

import argparse
import sys
from itertools import count
from random import Random

from random_programs.live_bytes import most_live_bytes
from random_programs.oracle import parse
from xdsl_escape.api.pipeline import apply_passes, new_context, parse_passes

UNIT = 2**14
"""The length of an array of one unit, which takes 128 KiB."""
MANY = 12
ALLOWANCE = 2**17 + 2**14
"""The unused room of two spares, and a frame's slots."""

PIPELINES = (
    "obj-optimize",
    "obj-forward",
    "obj-stack-promote",
    "obj-reuse",
    "obj-zone-promote",
    "obj-stack-promote,obj-reuse,obj-zone-promote",
)

PRELUDE = """
obj.class @Link {
  obj.field @data : !obj.ref
  obj.field @next : !obj.ref
}
obj.global @latest : !obj.ref
obj.global @front : !obj.ref
obj.global @sink : index

func.func private @touch(%array: !obj.ref) attributes {no_inline} {
  %length = obj.length %array
  obj.store_global %length, @sink : index
  func.return
}
func.func private @visit(%link: !obj.ref) attributes {no_inline} {
  %data = obj.load %link[@Link::@data] : !obj.ref
  func.call @touch(%data) : (!obj.ref) -> ()
  func.return
}
func.func private @new_link(%size: index) -> !obj.ref attributes {no_inline} {
  %data = obj.alloc_array %size : i64
  %null = obj.null
  %link = obj.materialize @Link(%data, %null : !obj.ref, !obj.ref)
  func.return %link : !obj.ref
}
"""

CONSTANTS = f"""
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %many = arith.constant {MANY} : index
  %null = obj.null
  %large = arith.muli %unit, %many : index
  %half = arith.divui %unit, %c2 : index
"""


class Program:
    def __init__(self, seed):
        self.random = Random(seed)
        self.functions = []
        self._numbers = count()

    def text(self):
        body = self.statements(self.random.choice([1, 2, 3, 4]))
        main = f"func.func @main(%unit: index) {{{CONSTANTS}{body}\nfunc.return\n}}"
        return "\n".join([PRELUDE, *self.functions, main])

    def new(self, stem):
        return f"{stem}{next(self._numbers)}"

    def statements(self, number):
        return "\n".join(self.random.choice(STATEMENTS)(self) for _ in range(number))

    def function(self, parameters, body, name=None):
        name = name or self.new("@f")
        barred = self.random.choice(["", " attributes {no_inline}"])
        head = f"func.func private {name}(%unit: index, {parameters}){barred}"
        self.functions.append(f"{head} {{{CONSTANTS}{body}\nfunc.return\n}}")
        return name

    def link(self, size="%unit"):
        """Returns the name of a new link that holds an array, and the ops that make it."""
        link, data = self.new("%link"), self.new("%data")
        if self.random.random() < 0.3:
            return link, f"{link} = func.call @new_link({size}) : (index) -> !obj.ref"
        ops = [
            f"{data} = obj.alloc_array {size} : i64",
            f"{link} = obj.materialize @Link({data}, %null : !obj.ref, !obj.ref)",
        ]
        return link, "\n".join(ops)

    def loop(self, bound, body):
        return f"scf.for {self.new('%i')} = %c0 to {bound} step %c1 {{\n{body}\n}}"

    def rarely_publish(self, value):
        if self.random.random() < 0.7:
            return ""
        never = self.new("%never")
        store = f"obj.store_global {value}, @latest : !obj.ref"
        return f"{never} = arith.cmpi eq, %unit, %c0 : index\nscf.if {never} {{\n{store}\n}}"


def _visit(link):
    return f"func.call @visit({link}) : (!obj.ref) -> ()"


def large_holder(p):
    link, made = p.link("%large")
    return "\n".join([made, _visit(link), p.rarely_publish(link)])


def large_temporaries(p):
    array = p.new("%array")
    made = f"{array} = obj.alloc_array %large : i64\nfunc.call @touch({array}) : (!obj.ref) -> ()"
    body = p.random.choice([f"{made}\n{p.rarely_publish(array)}", large_holder(p)])
    return p.loop("%c2", body + "\n" + p.statements(p.random.random() < 0.3))


def holder_at_each_level(p):
    name, (link, made) = p.new("@recurse"), p.link()
    work = "\n".join([made, _visit(link), p.rarely_publish(link)])
    body = f"""
      %deeper = arith.cmpi ne, %depth, %c0 : index
      scf.if %deeper {{
        {p.random.choice([work, p.loop("%c2", work)])}
        %less = arith.subi %depth, %c1 : index
        func.call {name}(%unit, %less) : (index, index) -> ()
        obj.store_global %depth, @sink : index
      }}"""
    p.function("%depth: index", body, name)
    return f"func.call {name}(%unit, %many) : (index, index) -> ()"


def _queue_from(p, first):
    """Each trip appends a link and drops the front, so that only two are ever needed."""
    last, (link, made) = p.new("%last"), p.link()
    return f"""
      {p.new("%end")} = scf.for {p.new("%i")} = %c0 to %many step %c1
          iter_args({last} = {first}) -> (!obj.ref) {{
        {made}
        obj.store {link}, {last}[@Link::@next] : !obj.ref
        {_visit(last)}
        scf.yield {link} : !obj.ref
      }}"""


def queue(p):
    first, made = p.link()
    if p.random.random() < 0.5:
        return made + _queue_from(p, first)
    callee = p.function("%first: !obj.ref", _queue_from(p, "%first"))
    return f"{made}\nfunc.call {callee}(%unit, {first}) : (index, !obj.ref) -> ()"


def holder_of_a_global_queue(p):
    (first, made), (link, another) = p.link(), p.link()
    holder, front = p.new("%holder"), p.new("%front")
    step = f"""{another}
      {front} = obj.load_global @front : !obj.ref
      obj.store {link}, {front}[@Link::@next] : !obj.ref
      obj.store_global {link}, @front : !obj.ref"""
    data = p.new("%data")
    return f"""{made}
      obj.store_global {first}, @front : !obj.ref
      {data} = obj.alloc_array %c1 : i64
      {holder} = obj.materialize @Link({data}, {first} : !obj.ref, !obj.ref)
      {_visit(holder)}
      {p.loop("%many", step)}"""


def dropped_by_the_callee(p):
    link, made = p.link("%large")
    callee = p.function("%given: !obj.ref", _visit("%given") + "\n" + large_holder(p))
    return f"{made}\nfunc.call {callee}(%unit, {link}) : (index, !obj.ref) -> ()"


def one_of_two(p):
    (large, first), (small, second) = p.link("%large"), p.link()
    never, either = p.new("%never"), p.new("%either")
    return f"""{first}\n{_visit(large)}\n{second}
      {never} = arith.cmpi eq, %unit, %c0 : index
      {either} = arith.select {never}, {large}, {small} : !obj.ref
      {large_holder(p)}\n{_visit(either)}"""


def small_ones_kept(p):
    """Lengths take turns, and each short array is kept until the loop is over."""
    i, odd, length, array, kept, old, more = map(
        p.new, ["%i", "%odd", "%n", "%a", "%k", "%o", "%m"]
    )
    return f"""
      scf.for {i} = %c0 to %many step %c1 {{
        {odd} = arith.index_cast {i} : index to i1
        {length} = arith.select {odd}, %c2, {p.random.choice(["%half", "%large"])} : index
        {array} = obj.alloc_array {length} : i64
        func.call @touch({array}) : (!obj.ref) -> ()
        scf.if {odd} {{
          {old} = obj.load_global @latest : !obj.ref
          {more} = obj.materialize @Link({array}, {old} : !obj.ref, !obj.ref)
          obj.store_global {more}, @latest : !obj.ref
        }}
      }}
      {kept} = obj.null
      obj.store_global {kept}, @latest : !obj.ref"""


def short_one_at_each_level(p):
    """A long array is followed by a short one, which is needed while the next level runs."""
    name = p.new("@recurse")
    body = f"""
      %deeper = arith.cmpi ne, %depth, %c0 : index
      scf.for %trip = %c0 to %c2 step %c1 {{
        %is_last = arith.cmpi eq, %trip, %c1 : index
        %length = arith.select %is_last, %c2, %half : index
        %array = obj.alloc_array %length : i64
        %go = arith.andi %deeper, %is_last : i1
        scf.if %go {{
          %less = arith.subi %depth, %c1 : index
          func.call {name}(%unit, %less) : (index, index) -> ()
        }}
        func.call @touch(%array) : (!obj.ref) -> ()
      }}"""
    p.function("%depth: index", body, name)
    return f"func.call {name}(%unit, %many) : (index, index) -> ()"


def twice(p):
    return p.loop("%c2", p.statements(2))


def payloads_dropped(p):
    """A list lasts for the whole loop, but each link drops its payload once that has been used."""
    stems = ["%list", "%rest", "%data", "%link", "%tail", "%is_long"]
    whole, rest, data, link, tail, is_long = map(p.new, stems)
    return f"""
      {whole} = scf.for {p.new("%i")} = %c0 to %many step %c1
          iter_args({rest} = %null) -> (!obj.ref) {{
        {data} = obj.alloc_array %unit : i64
        {link} = obj.materialize @Link({data}, {rest} : !obj.ref, !obj.ref)
        func.call @touch({data}) : (!obj.ref) -> ()
        obj.store %null, {link}[@Link::@data] : !obj.ref
        scf.yield {link} : !obj.ref
      }}
      {tail} = obj.load {whole}[@Link::@next] : !obj.ref
      {is_long} = obj.instance_of {tail}, @Link
      cf.assert {is_long}, "too short"
    """


STATEMENTS = (
    payloads_dropped,
    large_holder,
    large_temporaries,
    holder_at_each_level,
    queue,
    holder_of_a_global_queue,
    dropped_by_the_callee,
    one_of_two,
    small_ones_kept,
    short_one_at_each_level,
    twice,
)


def excess(seed):
    """Returns the pipeline for this seed, and how many more bytes it keeps alive than none."""
    module, pipeline = parse(Program(seed).text()), PIPELINES[seed % len(PIPELINES)]
    before = most_live_bytes(module, "main", [UNIT])
    apply_passes(new_context(), module, parse_passes(pipeline))
    return pipeline, most_live_bytes(module, "main", [UNIT]) - before


def main():
    parser = argparse.ArgumentParser(prog="python -m random_programs.memory")
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument("--max-failures", type=int, default=10, help="stop after this many")
    options, passed, failures = parser.parse_args(), 0, 0
    for seed in range(options.start, options.start + options.count):
        pipeline, bytes = excess(seed)
        if bytes > ALLOWANCE:
            print(f"seed {seed}: {pipeline} keeps {bytes} more bytes alive", flush=True)
            failures += 1
        else:
            passed += 1
        if failures == options.max_failures:
            break
    print(f"{passed} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
