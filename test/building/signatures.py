"""Random signatures, each as a module and as the C that checks it.

No value goes straight from one call to another, since two faults of the same kind would cancel.
The module keeps its values in variables of C's instead, and C compares them member by member.
"""

import random
from dataclasses import dataclass

SCALARS = {
    "i1": "_Bool",
    "i8": "signed char",
    "ui8": "unsigned char",
    "i16": "short",
    "ui16": "unsigned short",
    "i32": "int",
    "ui32": "unsigned",
    "i64": "long",
    "i128": "__int128",
    "f32": "float",
    "f64": "double",
}


@dataclass(frozen=True)
class Type:
    mlir: str
    c: str
    """A declaration, with `@` for the name."""
    members: tuple[tuple[str, str], ...]
    """The C type of each number in it, and an expression for that, with `@` for the whole."""


def scalar(name):
    return Type(name, f"{SCALARS[name]} @", ((SCALARS[name], "@"),))


POINTER = Type("!llvm.ptr", "void *@", (("void *", "@"),))


def complex_of(name):
    parts = tuple((SCALARS[name], f"__{part}__ @") for part in ("real", "imag"))
    return Type(f"complex<{name}>", f"_Complex {SCALARS[name]} @", parts)


def vector(count, name):
    c = f"{SCALARS[name]} __attribute__((vector_size({count * int(name[1:]) // 8})))"
    lanes = tuple((SCALARS[name], f"@[{lane}]") for lane in range(count))
    return Type(f"vector<{count}x{name}>", f"__typeof__({c}) @", lanes)


def array(count, element):
    members = [(c, at.replace("@", f"@[{n}]")) for n in range(count) for c, at in element.members]
    c = element.c.replace("@", f"@[{count}]")
    return Type(f"!llvm.array<{count} x {element.mlir}>", c, tuple(members))


def struct(*fields):
    fields = [scalar(field) if isinstance(field, str) else field for field in fields]
    declared = "".join(field.c.replace("@", f"f{n}") + "; " for n, field in enumerate(fields))
    members = [
        (c, at.replace("@", f"@.f{n}")) for n, field in enumerate(fields) for c, at in field.members
    ]
    mlir = f"!llvm.struct<({', '.join(field.mlir for field in fields)})>"
    return Type(mlir, f"struct {{ {declared}}} @", tuple(members))


VECTORS = [vector(2, "f32"), vector(4, "f32"), vector(2, "f64"), vector(8, "i8"), vector(4, "i32")]


def random_type(rng, depth=0):
    """Floats are favoured, since most of the rules are about them."""
    structs = (9, 1, 0)[min(depth, 2)]
    kinds = {
        lambda: scalar(rng.choice(list(SCALARS))): 5,
        lambda: scalar(rng.choice(["f32", "f64"])): 5,
        lambda: POINTER: 1,
        lambda: complex_of(rng.choice(["f32", "f64"])): 1,
        lambda: rng.choice(VECTORS): 1,
        lambda: struct(*random_types(rng, rng.randint(1, 3), depth + 1)): structs,
        lambda: array(rng.randint(1, 4), random_type(rng, depth + 1)): 2 * (depth == 1),
    }
    return rng.choices(list(kinds), list(kinds.values()))[0]()


def random_types(rng, count, depth=0):
    return [random_type(rng, depth) for _ in range(count)]


def random_signatures(seed, count):
    rng = random.Random(seed)
    return [(random_type(rng), random_types(rng, rng.randint(1, 12))) for _ in range(count)]


def both_sides(signatures):
    """Returns a module, and C whose `check` prints each way of calling that gave a wrong value."""
    mlir, c = zip(*(_sides(n, *each) for n, each in enumerate(signatures)), strict=True)
    checks = "".join(f"check{n}();" for n in range(len(signatures)))
    prelude = """#include <stdio.h>
    #include <string.h>
    static void **cells;
    void *cell(long index) { return cells[index]; }
    """
    main = f'int main(void) {{ {checks} puts("done"); }}'
    return "func.func private @cell(i64) -> !llvm.ptr" + "".join(mlir), prelude + "".join(c) + main


def _sides(n, result, arguments):
    types = [*arguments, result]
    last, indices = len(arguments), range(len(arguments))
    inputs = ", ".join(type.mlir for type in arguments)
    cells = "\n".join(
        f"%i{k} = arith.constant {k} : i64 %p{k} = func.call @cell(%i{k}) : (i64) -> !llvm.ptr"
        for k in range(last + 1)
    )
    places = [(k, f"%p{k} {{alignment = 1 : i64}}", type.mlir) for k, type in enumerate(types)]
    loads = [f"%v{k} = llvm.load {place} : !llvm.ptr -> {type}\n" for k, place, type in places]
    stores = [f"llvm.store %v{k}, {place} : {type}, !llvm.ptr\n" for k, place, type in places]
    parameters = ", ".join(f"%v{k}: {types[k].mlir}" for k in indices)
    values = ", ".join(f"%v{k}" for k in indices)
    body = f"""({parameters}) -> {result.mlir} {{
      {cells} {"".join(stores[:last])} {loads[last]} func.return %v{last} : {result.mlir}
    }}"""
    mlir = f"""
    func.func @exported{n}{body}
    func.func private @hidden{n}{body}
    func.func @address{n}() -> !llvm.ptr {{
      %address = llvm.mlir.addressof @hidden{n} : !llvm.ptr
      func.return %address : !llvm.ptr
    }}
    func.func private @external{n}({inputs}) -> {result.mlir}
    func.func @call{n}() {{
      {cells} {"".join(loads[:last])}
      %v{last} = func.call @external{n}({values}) : ({inputs}) -> {result.mlir}
      {stores[last]} func.return
    }}"""

    numbers = [(k, c, at) for k, type in enumerate(types) for c, at in type.members]
    fills = "".join(
        f"{at.replace('@', f'w{n}_{k}')} = {_number(c, serial)};"
        for serial, (k, c, at) in enumerate(numbers)
    )
    same = " && ".join(
        f"{at.replace('@', f'w{n}_{k}')} == {at.replace('@', f'g{n}_{k}')}" for k, _, at in numbers
    )
    wanted, got = ([f"{side}{n}_{k}" for k in range(last + 1)] for side in "wg")
    clear = "".join(f"memset(&{name}, 0, sizeof {name});" for name in got)
    typedefs = "".join(
        f"typedef {type.c.replace('@', f'T{n}_{k}')}; static T{n}_{k} {wanted[k]}, {got[k]};\n"
        for k, type in enumerate(types)
    )
    prototype = f"({', '.join(f'T{n}_{k} a{k}' for k in indices)})"
    c = f"""
    {typedefs}
    typedef T{n}_{last} F{n}{prototype};
    F{n} exported{n}, *address{n}(void);
    void call{n}(void);
    T{n}_{last} external{n}{prototype} {{
      {"".join(f"{got[k]} = a{k};" for k in indices)} return {wanted[last]};
    }}
    static void compare{n}(const char *way) {{
      if (!({same})) printf("%s: ({inputs}) -> {result.mlir}\\n", way);
      {clear}
    }}
    static void check{n}(void) {{
      {fills}
      cells = (void *[]){{ &{", &".join([*got[:last], wanted[last]])} }};
      {got[last]} = exported{n}({", ".join(wanted[:last])}); compare{n}("by name");
      {got[last]} = address{n}()({", ".join(wanted[:last])}); compare{n}("by address");
      cells = (void *[]){{ &{", &".join([*wanted[:last], got[last]])} }};
      call{n}(); compare{n}("to C");
    }}"""
    return mlir, c


def _number(c, serial):
    """Each differs from its neighbours, in its high bits too."""
    if c in ("float", "double"):
        return f"{serial + 1} / -7.0"
    if c == "_Bool":
        return str(int(serial % 3 > 0))
    bits = f"(0x9E3779B97F4A7C15ul * {serial + 1})"
    return f"(__int128)-{bits} * 12345678901" if c == "__int128" else f"({c}){bits}"
