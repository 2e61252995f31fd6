// RUN: xdsl-opt -p obj-zone-promote,obj-verify %s | filecheck %s

obj.class @Link {
  obj.field @v : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// CHECK-LABEL: func.func private @build(
// CHECK:       obj.materialize @Link
// CHECK:       func.func private @build.zoned(%n: i64, %zone: !obj.zone)
// CHECK:       func.call @build.zoned(%less, %zone)
// CHECK-NEXT:  obj.materialize zone(%zone) @Link
func.func private @build(%n: i64) -> !obj.ref {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %more = arith.cmpi sgt, %n, %c0 : i64
  obj.guard %more else {
    %null = obj.null
    obj.exit %null : !obj.ref
  }
  %less = arith.subi %n, %c1 : i64
  %rest = func.call @build(%less) : (i64) -> !obj.ref
  %p = obj.materialize @Link(%n, %rest : i64, !obj.ref)
  func.return %p : !obj.ref
}

// EXEC: (5, 99) allocates 0
// EXEC: (5, 3) allocates 0
// CHECK-LABEL: @each_trip(
// CHECK:       scf.for
// CHECK-NEXT:  %zone = obj.zone_open
// CHECK-NEXT:  func.call @build.zoned(%i, %zone)
// CHECK:       obj.guard
// CHECK:       obj.zone_close %zone
// CHECK-NEXT:  obj.exit
// CHECK:       obj.load
// CHECK-NEXT:  obj.zone_close %zone
func.func @each_trip(%n: i64, %stop: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c1 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %list = func.call @build(%i) : (i64) -> !obj.ref
    %ok = arith.cmpi ne, %i, %stop : i64
    obj.guard %ok else {
      %first = obj.load %list[@Link::@v] : i64
      obj.exit %first : i64
    }
    %v = obj.load %list[@Link::@v] : i64
    %next = arith.addi %sum, %v : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// Only the first link is known to die here.
// EXEC: (5) allocates 4
func.func @tail_escapes(%n: i64) {
  %list = func.call @build(%n) : (i64) -> !obj.ref
  %tail = obj.load %list[@Link::@next] : !obj.ref
  obj.store_global %tail, @kept : !obj.ref
  func.return
}

// EXEC: (5) allocates 0
func.func @prepended(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  cf.br ^head(%c0, %null : i64, !obj.ref)
^head(%i: i64, %list: !obj.ref):
  %more = arith.cmpi slt, %i, %n : i64
  cf.cond_br %more, ^body, ^end
^body:
  %p = obj.materialize @Link(%i, %list : i64, !obj.ref)
  %j = arith.addi %i, %c1 : i64
  cf.br ^head(%j, %p : i64, !obj.ref)
^end:
  %v = obj.load %list[@Link::@v] : i64
  func.return %v : i64
}

// EXEC: (5) allocates 0
func.func @appended(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Link
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %first) -> (!obj.ref) : i64 {
    %p = obj.alloc @Link
    obj.store %p, %tail[@Link::@next] : !obj.ref
    scf.yield %p : !obj.ref
  }
  %second = obj.load %first[@Link::@next] : !obj.ref
  %v = obj.load %second[@Link::@v] : i64
  func.return %v : i64
}

// A collection frees what the front has passed, in a zone as on the heap.
// EXEC: (5) allocates 0
func.func @appended_and_consumed(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.alloc @Link
  %front, %last = scf.for %i = %c0 to %n step %c1 iter_args(%head = %first, %tail = %first) -> (!obj.ref, !obj.ref) : i64 {
    %p = obj.alloc @Link
    obj.store %p, %tail[@Link::@next] : !obj.ref
    %second = obj.load %head[@Link::@next] : !obj.ref
    scf.yield %second, %p : !obj.ref, !obj.ref
  }
  %v = obj.load %front[@Link::@v] : i64
  func.return %v : i64
}

func.func private @push(%list: !obj.ref, %x: i64) {
  %rest = obj.load %list[@Link::@next] : !obj.ref
  %p = obj.materialize @Link(%x, %rest : i64, !obj.ref)
  obj.store %p, %list[@Link::@next] : !obj.ref
  func.return
}

// EXEC: (5) allocates 0
func.func @grown_by_a_callee(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %list = obj.alloc @Link
  scf.for %i = %c0 to %n step %c1 : i64 {
    func.call @push(%list, %i) : (!obj.ref, i64) -> ()
  }
  %top = obj.load %list[@Link::@next] : !obj.ref
  %v = obj.load %top[@Link::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @grown_for_the_caller(
// CHECK-NEXT:  func.call @push(
func.func @grown_for_the_caller(%list: !obj.ref, %x: i64) {
  func.call @push(%list, %x) : (!obj.ref, i64) -> ()
  func.return
}
