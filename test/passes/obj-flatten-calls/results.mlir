// RUN: xdsl-opt -p obj-flatten-calls,obj-verify,obj-partial-sroa,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-flatten-calls{max-cells=1}' %s | filecheck %s --check-prefix=KEPT
// RUN: xdsl-opt -p 'obj-flatten-calls{max-growth=0}' %s | filecheck %s --check-prefix=KEPT

obj.class @Link {
  obj.field @v : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// KEPT:        @find(%x: i64, %found: i1) -> !obj.ref
// CHECK-LABEL: @find(%x: i64, %found: i1) -> (i1, i64, !obj.ref)
// CHECK-NOT:   obj.materialize
// CHECK:       func.return
func.func private @find(%x: i64, %found: i1) -> !obj.ref {
  %null = obj.null
  obj.guard %found else {
    obj.exit %null : !obj.ref
  }
  %p = obj.materialize @Link(%x, %null : i64, !obj.ref)
  func.return %p : !obj.ref
}

func.func private @find_again(%x: i64, %found: i1) -> !obj.ref {
  %p = func.call @find(%x, %found) : (i64, i1) -> !obj.ref
  func.return %p : !obj.ref
}

// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 0
func.func @optional(%x: i64, %found: i1) -> i64 {
  %p = func.call @find_again(%x, %found) : (i64, i1) -> !obj.ref
  %some = obj.instance_of %p, @Link
  %v = scf.if %some -> (i64) {
    %v = obj.load %p[@Link::@v] : i64
    scf.yield %v : i64
  } else {
    %c0 = arith.constant 0 : i64
    scf.yield %c0 : i64
  }
  func.return %v : i64
}

func.func private @make_and_keep() -> !obj.ref {
  %p = obj.alloc @Link
  obj.store_global %p, @kept : !obj.ref
  func.return %p : !obj.ref
}

// EXEC: (1) allocates 1
func.func @also_kept(%n: i64) -> i1 {
  %p = func.call @make_and_keep() : () -> !obj.ref
  %kept = obj.load_global @kept : !obj.ref
  %same = obj.same %p, %kept
  func.return %same : i1
}

func.func private @make_two() -> (!obj.ref, !obj.ref) {
  %p = obj.alloc @Link
  %q = obj.alloc @Link
  func.return %p, %q : !obj.ref, !obj.ref
}

func.func private @make_one_twice() -> (!obj.ref, !obj.ref) {
  %p = obj.alloc @Link
  func.return %p, %p : !obj.ref, !obj.ref
}

// EXEC: (1) allocates 0
func.func @two_results(%n: i64) -> i1 {
  %p, %q = func.call @make_two() : () -> (!obj.ref, !obj.ref)
  %same = obj.same %p, %q
  func.return %same : i1
}

// EXEC: (1) allocates 1
func.func @one_result_twice(%n: i64) -> i1 {
  %p, %q = func.call @make_one_twice() : () -> (!obj.ref, !obj.ref)
  %same = obj.same %p, %q
  func.return %same : i1
}

func.func private @make_cycle() -> !obj.ref {
  %p = obj.alloc @Link
  obj.store %p, %p[@Link::@next] : !obj.ref
  func.return %p : !obj.ref
}

// EXEC: (1) allocates 1
func.func @cycle(%n: i64) -> i1 {
  %p = func.call @make_cycle() : () -> !obj.ref
  %next = obj.load %p[@Link::@next] : !obj.ref
  %same = obj.same %p, %next
  func.return %same : i1
}

func.func private @make_held() -> !obj.ref {
  %p = obj.alloc @Link
  obj.lock %p
  func.return %p : !obj.ref
}

// EXEC: (1) allocates 1, locks 1
func.func @held(%n: i64) {
  %p = func.call @make_held() : () -> !obj.ref
  obj.unlock %p
  func.return
}

func.func private @make_buffer(%x: i64) -> memref<2xi64> {
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2xi64>
  memref.store %x, %m[%c1] : memref<2xi64>
  func.return %m : memref<2xi64>
}

// EXEC: (5) allocates 0
func.func @buffer(%x: i64) -> i64 {
  %c1 = arith.constant 1 : index
  %m = func.call @make_buffer(%x) : (i64) -> memref<2xi64>
  %v = memref.load %m[%c1] : memref<2xi64>
  memref.dealloc %m : memref<2xi64>
  func.return %v : i64
}
