"""Programs of any size, for `passes.py`. Each function takes the number of ops to aim for."""

from collections.abc import Callable, Iterator

NESTING = 50
LIVE_OBJECTS = 1000

_DECLARATIONS = """
obj.class @Point {
  obj.field @x : i64
  obj.field @y : i64
}
obj.class @Link {
  obj.field @value : i64
  obj.field @next : !obj.ref
}
func.func private @keep(!obj.ref) attributes {obj.no_callback}
func.func private @look(!obj.ref) attributes {obj.no_capture = array<i32: 0>}
"""


def _point(name: str, x: str) -> str:
    """Three ops."""
    return f"""
  {name} = obj.alloc @Point
  obj.store {x}, {name}[@Point::@x] : i64
  obj.store %n, {name}[@Point::@y] : i64"""


def _add_x(result: str, point: str, addend: str) -> str:
    """Two ops."""
    return f"""
  {result}_x = obj.load {point}[@Point::@x] : i64
  {result} = arith.addi {result}_x, {addend} : i64"""


def _main(body: Iterator[str]) -> str:
    return f"func.func @main(%n: i64, %s0: i64) -> i64 {{{''.join(body)}\n}}"


def straight(ops: int) -> str:
    """Short-lived objects, each inside another. One in ten escapes."""

    def body() -> Iterator[str]:
        for i in range(count := ops // 10):
            yield f"""{_point(f"%p{i}", f"%s{i}")}
  %l{i} = obj.alloc @Link
  obj.store %p{i}, %l{i}[@Link::@next] : !obj.ref
  %q{i} = obj.load %l{i}[@Link::@next] : !obj.ref{_add_x(f"%t{i}", f"%q{i}", "%n")}
  %y{i} = obj.load %p{i}[@Point::@y] : i64
  %s{i + 1} = arith.muli %t{i}, %y{i} : i64"""
            if i % 10 == 9:
                yield f"\n  func.call @keep(%p{i}) : (!obj.ref) -> ()"
        yield f"\n  func.return %s{count} : i64"

    return _main(body())


def diamonds(ops: int) -> str:
    """One arm changes the object and the other makes a new one. One in ten lets it escape."""

    def body() -> Iterator[str]:
        yield _point("%p0", "%s0")
        for i in range(count := ops // 11):
            escape = f"func.call @keep(%p{i}) : (!obj.ref) -> ()" if i % 10 == 9 else ""
            yield f"""{_add_x(f"%s{i + 1}", f"%p{i}", f"%s{i}")}
  %c{i} = arith.cmpi slt, %s{i + 1}, %n : i64
  cf.cond_br %c{i}, ^change{i}, ^make{i}
^change{i}:
  obj.store %s{i + 1}, %p{i}[@Point::@x] : i64
  cf.br ^join{i}(%p{i} : !obj.ref)
^make{i}:
  {escape}
  %t{i} = arith.muli %s{i + 1}, %n : i64{_point(f"%q{i}", f"%t{i}")}
  cf.br ^join{i}(%q{i} : !obj.ref)
^join{i}(%p{i + 1}: !obj.ref):"""
        yield f"\n  func.return %s{count} : i64"

    return _main(body())


def nested_loops(ops: int) -> str:
    """Each loop of each nest carries an object, and replaces it on every trip."""

    def body() -> Iterator[str]:
        yield "\n  %zero = arith.constant 0 : i64\n  %one = arith.constant 1 : i64"
        yield _point(latest := "%p", "%s0")
        for nest in range(ops // (7 * NESTING)):
            levels = [f"{nest}_{level}" for level in range(NESTING)]
            for at in levels:
                yield f"""
  %r{at} = scf.for %i{at} = %zero to %n step %one
      iter_args(%p{at} = {latest}) -> (!obj.ref) : i64 {{"""
                latest = f"%p{at}"
            for at in reversed(levels):
                yield _add_x(f"%s{at}", latest, f"%i{at}") + _point(f"%q{at}", f"%s{at}")
                yield f"\n  scf.yield %q{at} : !obj.ref\n  }}"
                latest = f"%r{at}"
        yield _add_x("%result", latest, "%n") + "\n  func.return %result : i64"

    return _main(body())


def live_objects(ops: int) -> str:
    """Branch after branch changes one of many objects, all of which are read at the end."""

    def body() -> Iterator[str]:
        yield from (_point(f"%p{i}", "%s0") for i in range(LIVE_OBJECTS))
        for i in range(count := max(ops - 5 * LIVE_OBJECTS, 0) // 6):
            yield f"""{_add_x(f"%s{i + 1}", f"%p{i * 7 % LIVE_OBJECTS}", f"%s{i}")}
  %c{i} = arith.cmpi slt, %s{i + 1}, %n : i64
  scf.if %c{i} {{
    obj.store %s{i + 1}, %p{i % LIVE_OBJECTS}[@Point::@x] : i64
  }}"""
        for i in range(count, count + LIVE_OBJECTS):
            yield _add_x(f"%s{i + 1}", f"%p{i - count}", f"%s{i}")
        yield f"\n  func.return %s{count + LIVE_OBJECTS} : i64"

    return _main(body())


def call_chain(ops: int) -> str:
    """Each function reads its caller's object, and passes a new one on."""
    count = ops // 9
    functions = [
        f"""
func.func private @f{i}(%p: !obj.ref, %n: i64) -> i64 {{{_add_x("%s", "%p", "%n")}
  {_point("%q", "%s")}
  %r = func.call @f{i + 1}(%q, %n) : (!obj.ref, i64) -> i64
  %t = arith.muli %r, %s : i64
  func.return %t : i64
}}"""
        for i in range(count)
    ]
    last = f"""
func.func private @f{count}(%p: !obj.ref, %n: i64) -> i64 {{{_add_x("%s", "%p", "%n")}
  func.return %s : i64
}}"""
    return _main(_call_first()) + "".join(functions) + last


def call_cycle(ops: int) -> str:
    """Like the chain, but the last function calls the first, and each may stop."""
    count = ops // 12
    functions = [
        f"""
func.func private @f{i}(%p: !obj.ref, %n: i64) -> i64 {{{_add_x("%s", "%p", "%n")}
  %c = arith.cmpi slt, %s, %n : i64
  %r = scf.if %c -> (i64) {{
    scf.yield %s : i64
  }} else {{{_point("%q", "%s")}
    %t = func.call @f{(i + 1) % count}(%q, %n) : (!obj.ref, i64) -> i64
    scf.yield %t : i64
  }}
  func.return %r : i64
}}"""
        for i in range(count)
    ]
    return _main(_call_first()) + "".join(functions)


def _call_first() -> Iterator[str]:
    yield _point("%p", "%s0")
    yield "\n  %r = func.call @f0(%p, %n) : (!obj.ref, i64) -> i64\n  func.return %r : i64"


def lent_objects(ops: int) -> str:
    """Unknown code looks at every object, so each must be placed in memory."""

    def body() -> Iterator[str]:
        for i in range(count := ops // 6):
            yield f"""{_point(f"%p{i}", f"%s{i}")}
  func.call @look(%p{i}) : (!obj.ref) -> (){_add_x(f"%s{i + 1}", f"%p{i}", "%n")}"""
        yield f"\n  func.return %s{count} : i64"

    return _main(body())


def linked_objects(ops: int) -> str:
    """One long list, which escapes on one path at the end."""

    def body() -> Iterator[str]:
        yield "\n  %l0 = obj.null"
        for i in range(count := ops // 4):
            yield f"""
  %l{i + 1} = obj.alloc @Link
  %s{i + 1} = arith.muli %s{i}, %n : i64
  obj.store %s{i + 1}, %l{i + 1}[@Link::@value] : i64
  obj.store %l{i}, %l{i + 1}[@Link::@next] : !obj.ref"""
        yield f"""
  %c = arith.cmpi slt, %s{count}, %n : i64
  scf.if %c {{
    func.call @keep(%l{count}) : (!obj.ref) -> ()
  }}
  func.return %s{count} : i64"""

    return _main(body())


def rare_escapes(ops: int) -> str:
    """Each object may escape, and is then changed and read, under a tag."""

    def body() -> Iterator[str]:
        for i in range(count := ops // 10):
            yield f"""{_point(f"%p{i}", f"%s{i}")}
  %c{i} = arith.cmpi slt, %s{i}, %n : i64
  scf.if %c{i} {{
    func.call @keep(%p{i}) : (!obj.ref) -> ()
  }}
  obj.store %s{i}, %p{i}[@Point::@y] : i64{_add_x(f"%s{i + 1}", f"%p{i}", "%n")}"""
        yield f"\n  func.return %s{count} : i64"

    return _main(body())


def node_classes(ops: int) -> str:
    """An evaluator, in which each invoke may reach the method of every class."""
    count = ops // 21
    classes = "".join(
        f"""
obj.class @Node{i} {{
  obj.field @left : !obj.ref
  obj.field @right : !obj.ref
  obj.method "eval" = @eval{i}
}}
func.func private @eval{i}(%self: !obj.ref, %scope: !obj.ref) -> !obj.ref {{
  %left = obj.load %self[@Node{i}::@left] : !obj.ref
  %right = obj.load %self[@Node{i}::@right] : !obj.ref
  %a = obj.invoke "eval"(%left, %scope) : (!obj.ref, !obj.ref) -> !obj.ref
  %b = obj.invoke "eval"(%right, %a) : (!obj.ref, !obj.ref) -> !obj.ref
  %n = obj.load %b[@Point::@x] : i64
  %result = obj.materialize @Point(%n, %n : i64, i64)
  func.return %result : !obj.ref
}}"""
        for i in range(count)
    )
    choices = "".join(
        f"""
  %k{i} = arith.constant {i + 1} : i64
  %other{i} = arith.cmpi ne, %n, %k{i} : i64
  obj.guard %other{i} else {{
    %child = func.call @tree(%less) : (i64) -> !obj.ref
    %node = obj.materialize @Node{i}(%child, %child : !obj.ref, !obj.ref)
    obj.exit %node : !obj.ref
  }}"""
        for i in range(count)
    )
    return f"""{classes}
obj.class @Leaf {{ obj.method "eval" = @look_up }}
func.func private @look_up(%self: !obj.ref, %scope: !obj.ref) -> !obj.ref {{
  func.return %scope : !obj.ref
}}
func.func private @tree(%n: i64) -> !obj.ref {{
  %one = arith.constant 1 : i64
  %less = arith.subi %n, %one : i64{choices}
  %leaf = obj.alloc @Leaf
  func.return %leaf : !obj.ref
}}
func.func @main(%n: i64) -> i64 {{{_point("%scope", "%n")}
  %tree = func.call @tree(%n) : (i64) -> !obj.ref
  %result = obj.invoke "eval"(%tree, %scope) : (!obj.ref, !obj.ref) -> !obj.ref
  %x = obj.load %result[@Point::@x] : i64
  func.return %x : i64
}}"""


def nested_closures(ops: int) -> str:
    """Walks of a graph, each by two nested closures, which all have one method name."""
    walks = range(ops // 25)
    marks = "".join(f"\n  obj.field @mark{i} : !obj.ref" for i in walks)
    closures = "".join(
        f"""
obj.class @Outer{i} {{
  obj.field @from : !obj.ref
  obj.method "apply" = @outer{i}
}}
obj.class @Inner{i} {{
  obj.field @to : !obj.ref
  obj.method "apply" = @inner{i}
}}
func.func private @inner{i}(%self: !obj.ref, %vertex: !obj.ref) {{
  %to = obj.load %self[@Inner{i}::@to] : !obj.ref
  %mark = obj.load %vertex[@Vertex::@mark{i}] : !obj.ref
  obj.store %mark, %to[@Vertex::@next] : !obj.ref
  func.return
}}
func.func private @outer{i}(%self: !obj.ref, %vertex: !obj.ref) {{
  %from = obj.load %self[@Outer{i}::@from] : !obj.ref
  obj.store %from, %vertex[@Vertex::@mark{i}] : !obj.ref
  %inner = obj.materialize @Inner{i}(%from : !obj.ref)
  func.call @each(%vertex, %inner) : (!obj.ref, !obj.ref) -> ()
  func.return
}}
func.func private @walk{i}(%vertex: !obj.ref) {{
  %outer = obj.materialize @Outer{i}(%vertex : !obj.ref)
  func.call @each(%vertex, %outer) : (!obj.ref, !obj.ref) -> ()
  func.return
}}"""
        for i in walks
    )
    calls = "".join(f"\n  func.call @walk{i}(%start) : (!obj.ref) -> ()" for i in walks)
    return f"""
obj.class @Vertex {{
  obj.field @next : !obj.ref{marks}
}}
func.func private @each(%first: !obj.ref, %action: !obj.ref) {{
  %null = obj.null
  cf.br ^test(%first : !obj.ref)
^test(%previous: !obj.ref):
  %vertex = obj.load %previous[@Vertex::@next] : !obj.ref
  %is_last = obj.same %vertex, %null
  cf.cond_br %is_last, ^done, ^visit
^visit:
  obj.invoke "apply"(%action, %vertex) : (!obj.ref, !obj.ref) -> ()
  cf.br ^test(%vertex : !obj.ref)
^done:
  func.return
}}{closures}
func.func @main() {{
  %start = obj.alloc @Vertex
  %second = obj.alloc @Vertex
  obj.store %second, %start[@Vertex::@next] : !obj.ref{calls}
  func.return
}}"""


def many_functions(ops: int) -> str:
    """Each calls two earlier ones with a point, and `main` calls half of them."""
    count, signature = ops // 16, "(!obj.ref, i64) -> !obj.ref"
    functions = "".join(
        f"""
func.func private @f{i}(%p: !obj.ref, %n: i64) -> !obj.ref {{
  %x = obj.load %p[@Point::@x] : i64
  %deeper = arith.cmpi slt, %x, %n : i64
  obj.guard %deeper else {{
    %same = obj.materialize @Point(%x, %n : i64, i64)
    obj.exit %same : !obj.ref
  }}
  %q = obj.materialize @Point(%n, %x : i64, i64)
  %r = func.call @f{i // 2}(%q, %x) : {signature}
  %s = func.call @f{(31 * i * i + 7) % i}(%r, %x) : {signature}
  %y = obj.load %s[@Point::@y] : i64
  %result = obj.materialize @Point(%y, %x : i64, i64)
  func.return %result : !obj.ref
}}"""
        for i in range(1, count)
    )

    def body() -> Iterator[str]:
        for i in range(calls := count // 2):
            yield f"""{_point(f"%p{i}", f"%s{i}")}
  %r{i} = func.call @f{count - 1 - i}(%p{i}, %n) : {signature}
  %s{i + 1} = obj.load %r{i}[@Point::@x] : i64"""
        yield f"\n  func.return %s{calls} : i64"

    return f"""
func.func private @f0(%p: !obj.ref, %n: i64) -> !obj.ref {{
  %result = obj.materialize @Point(%n, %n : i64, i64)
  func.return %result : !obj.ref
}}{functions}{_main(body())}"""


KINDS: dict[str, Callable[[int], str]] = {
    kind.__name__: kind
    for kind in (
        *(straight, diamonds, nested_loops, live_objects, call_chain, call_cycle),
        *(lent_objects, linked_objects, rare_escapes),
        *(node_classes, nested_closures, many_functions),
    )
}


def program(kind: str, ops: int) -> str:
    return _DECLARATIONS + KINDS[kind](ops)
