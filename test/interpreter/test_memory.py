import pytest

from xdsl_escape.support.outcome import Counters

CLASSES = """
obj.class @Shape {
  obj.field @id : i64
  obj.method "kind" = @shape_kind
}
obj.class @Square extends @Shape {}
obj.class @Circle extends @Shape {
  obj.field @r : f64
  obj.method "kind" = @circle_kind
}
func.func @shape_kind(%self: !obj.ref) -> i64 {
  %id = obj.load %self[@Shape::@id] : i64
  func.return %id : i64
}
func.func @circle_kind(%self: !obj.ref) -> i64 {
  %kind = arith.constant -1 : i64
  func.return %kind : i64
}
"""


def test_dispatch_and_class_tests(run):
    text = """func.func @main(%id: i64) -> (i64, i64, f64, i1, i1, i1, i1, i1) {
      %square = obj.materialize @Square(%id : i64)
      %circle = obj.alloc @Circle
      %copy = obj.copy %square
      %null = obj.null
      %inherited = obj.invoke "kind"(%copy) : (!obj.ref) -> i64
      %overridden = obj.invoke "kind"(%circle) : (!obj.ref) -> i64
      %r = obj.load %circle[@Circle::@r] : f64
      %0 = obj.instance_of %circle, @Shape
      %1 = obj.instance_of exact %circle, @Shape
      %2 = obj.instance_of %null, @Shape
      %3 = obj.same %square, %copy
      %4 = obj.same %null, %null
      func.return %inherited, %overridden, %r, %0, %1, %2, %3, %4
        : i64, i64, f64, i1, i1, i1, i1, i1
    }"""
    assert run(CLASSES + text, 7).results == (7, -1, 0.0, 1, 0, 0, 0, 1)


def test_counters(run):
    text = """func.func @main(%n: index) {
      %circle = obj.alloc @Circle
      %array = obj.alloc_array %n : i64
      %copy = obj.copy %array
      %buffer = memref.alloc(%n) : memref<?xi16>
      %slot = memref.alloca() : memref<i64>
      %local = obj.alloc stack @Circle
      obj.lock %local
      obj.lock %local
      %first = obj.zone_open
      %0 = obj.alloc zone(%first) @Circle
      %1 = obj.copy zone(%first) %array
      obj.zone_close %first
      %second = obj.zone_open
      %2 = obj.alloc zone(%second) @Shape
      func.return
    }"""
    assert run(CLASSES + text, 3).counters == Counters(
        heap_allocations=4,
        heap_bytes=24 + 40 + 40 + 6,
        lock_acquisitions=2,
        zone_allocations=3,
        peak_zone_bytes=24 + 40,
    )


def test_a_released_object_outlives_its_zone_and_counts_as_on_the_heap(run):
    text = """func.func @main(%id: i64) -> i64 {
      %zone = obj.zone_open
      %kept = obj.materialize zone(%zone) @Shape(%id : i64)
      obj.zone_release %zone
      %late = obj.alloc zone(%zone) @Circle
      obj.zone_close %zone
      %got = obj.load %kept[@Shape::@id] : i64
      func.return %got : i64
    }"""
    outcome = run(CLASSES + text, 7)
    assert outcome.results == (7,)
    assert outcome.counters == Counters(
        heap_allocations=1, heap_bytes=16, zone_allocations=1, peak_zone_bytes=24
    )


def test_a_released_object_can_be_reused(run):
    text = """func.func @main(%id: i64) -> i64 {
      %zone = obj.zone_open
      %old = obj.materialize zone(%zone) @Shape(%id : i64)
      obj.zone_release %zone
      %new = obj.reuse %old as @Shape
      obj.zone_close %zone
      %got = obj.load %new[@Shape::@id] : i64
      func.return %got : i64
    }"""
    assert run(CLASSES + text, 7).results == (0,)


def test_ending_a_lifetime_leaves_null_and_other_objects_alone(run):
    text = """func.func @main(%id: i64) -> i64 {
      %null = obj.null
      %ended = obj.alloc stack @Shape
      %other = obj.materialize stack @Shape(%id : i64)
      obj.lifetime_end %null
      obj.lifetime_end %ended
      %got = obj.load %other[@Shape::@id] : i64
      func.return %got : i64
    }"""
    assert run(CLASSES + text, 7).results == (7,)


@pytest.mark.parametrize(("start", "to", "expected"), [(0, 1, b"001"), (1, 0, b"122")])
def test_overlapping_copies(run, start, to, expected):
    text = """func.func @main(%start: index, %to: index) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c2 = arith.constant 2 : index
      %a = obj.materialize_array [%c0, %c1, %c2] : index
      obj.copy_elements %a[%start], %a[%to], %c2 : index
      %n = obj.length %a
      scf.for %i = %c0 to %n step %c1 {
        %x = obj.load_element %a[%i] : index
        printf.print_format "{}", %x : index
      }
      func.return
    }"""
    assert run(text, start, to).output == expected


def test_allocas_outlive_their_iteration(run):
    text = """func.func @main(%n: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %cells = memref.alloca(%n) : memref<?xmemref<index>>
      scf.for %i = %c0 to %n step %c1 {
        %cell = memref.alloca() : memref<index>
        memref.store %i, %cell[] : memref<index>
        memref.store %cell, %cells[%i] : memref<?xmemref<index>>
      }
      %second = memref.load %cells[%c1] : memref<?xmemref<index>>
      %value = memref.load %second[] : memref<index>
      func.return %value : index
    }"""
    assert run(text, 4).results == (1,)


GRID = "memref<3x4xi8>"


@pytest.mark.parametrize(
    ("ops", "type", "expected"),
    [
        (
            f"%v = memref.subview %m[%c1, 0] [2, 2] [1, 3] : {GRID} to TYPE",
            "memref<2x2xi8, strided<[4, 3], offset: ?>>",
            "4 7 8 11",
        ),
        (
            f"%v = memref.subview %m[0, 2] [3, 1] [1, 1] : {GRID} to TYPE",
            "memref<3xi8, strided<[4], offset: 2>>",
            "2 6 10",
        ),
        (
            "%v = memref.reinterpret_cast %m to offset: [1], sizes: [2, 2], strides: [%c1, 5]"
            f" : {GRID} to TYPE",
            "memref<2x2xi8, strided<[?, 5], offset: 1>>",
            "1 6 2 7",
        ),
        (
            f"""%flat = memref.collapse_shape %m [[0, 1]] : {GRID} into memref<12xi8>
            %wide = memref.expand_shape %flat [[0, 1]] output_shape [2, 6]
              : memref<12xi8> into memref<2x6xi8>
            %v = memref.subview %wide[1, 0] [1, 2] [1, 1] : memref<2x6xi8> to TYPE""",
            "memref<2xi8, strided<[1], offset: 6>>",
            "6 7",
        ),
        (
            f"""%flat = memref.collapse_shape %m [[0, 1]] : {GRID} into memref<12xi8>
            %v = memref.view %flat[%c1][] : memref<12xi8> to TYPE
            %big = arith.constant 1027 : i16
            memref.store %big, %v[%c0] : TYPE""",
            "memref<2xi16>",
            "1027 1027",
        ),
        (
            f"""%column = memref.subview %m[0, 1] [3, 1] [1, 1]
              : {GRID} to memref<3xi8, strided<[4], offset: 1>>
            %v = memref.alloc() : TYPE
            "memref.copy"(%column, %v) : (memref<3xi8, strided<[4], offset: 1>>, TYPE) -> ()""",
            "memref<3xi8>",
            "1 5 9",
        ),
        (
            f"""%base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m
              : {GRID} -> memref<i8>, index, index, index, index, index
            %v = memref.reinterpret_cast %base to offset: [%sizes#0], sizes: [2],
              strides: [%strides#0] : memref<i8> to TYPE""",
            "memref<2xi8, strided<[?], offset: ?>>",
            "3 7",
        ),
    ],
    ids=["subview", "rank-reducing", "reinterpret", "reshape", "bytes", "copy", "metadata"],
)
def test_views(run, ops, type, expected):
    *sizes, element = type.removeprefix("memref<").split(",")[0].removesuffix(">").split("x")
    loops = "".join(f"scf.for %i{d} = %c0 to %c{n} step %c1 {{" for d, n in enumerate(sizes))
    text = f"""
    "memref.global"() <{{sym_name = "grid", sym_visibility = "private", type = {GRID},
      initial_value = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]> : tensor<3x4xi8>}}>
      : () -> ()
    func.func @main() {{
      {" ".join(f"%c{n} = arith.constant {n} : index" for n in range(4))}
      %m = memref.get_global @grid : {GRID}
      {ops}
      {loops}
        %x = memref.load %v[{", ".join(f"%i{d}" for d in range(len(sizes)))}] : TYPE
        printf.print_format "{{}} ", %x : {element}
      {"}" * len(sizes)}
      func.return
    }}"""
    assert run(text.replace("TYPE", type)).output.decode().strip() == expected
