"""Constants, interface tests and identity hashes are natively what they are in the interpreter."""

from native.programs import (
    each_collector,
    each_level,
    each_real_collector,
    failure,
    interpret,
    read,
    run,
)

DATA = read("data.mlir")


@each_level
@each_collector
def test_constants_start_with_their_contents(gc, optimize):
    outcome = run(DATA, "contents", gc=gc, optimize=optimize, count=True)
    assert outcome.output == interpret(DATA, "contents").output
    assert outcome.output.splitlines()[-1] == b"-1 -7 1 -2 1 -1"
    assert outcome.counters.heap_allocations == 1


@each_real_collector
def test_a_constant_keeps_hashed_objects_alive(gc):
    expected = interpret(DATA, "rooted", [3000]).results
    assert run(DATA, "rooted", [3000], gc=gc, collect_every=2).results == expected


@each_level
def test_a_hash_lasts_for_one_life(optimize):
    expected = (1, 0, 0, 1, 0)
    assert interpret(DATA, "moves").results == expected
    assert run(DATA, "moves", optimize=optimize).results == expected


def test_an_interface_among_more_classes_than_a_word_has_bits():
    count = 150
    lines = ["obj.interface @Third", "func.func @main() {"]
    for i in range(count):
        lines.insert(0, f"obj.class @C{i} {'' if i % 3 else 'implements [@Third]'} {{}}")
        lines += [
            f"%o{i} = obj.alloc @C{i}",
            f"%is{i} = obj.instance_of %o{i}, @Third",
            f'printf.print_format "{{}}", %is{i} : i1',
        ]
    text = "\n".join([*lines, "func.return }"])
    assert run(text, optimize=False).output == b"100" * (count // 3)


def test_another_kind_of_initializer_is_refused():
    text = """
    llvm.mlir.global internal @g() {addr_space = 0 : i32} : i32 {
      %one = llvm.mlir.constant(1 : i32) : i32
      llvm.return %one : i32
    }
    func.func @main() { func.return }"""
    assert "such an initializer region is not supported" in failure(text)
