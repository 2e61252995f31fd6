// RUN: xdsl-opt -p obj-flatten-calls,obj-verify,obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Pair {
  obj.field @a : i64
  obj.field @b : i64
}
obj.class @Other {}
obj.global @kept : !obj.ref

// A public function keeps its signature. The copy gets only the field that it reads.
// CHECK-LABEL: func.func @first(%p: !obj.ref) -> i64
// CHECK:       func.func private @first.flat(%p_a: i64) -> i64
// CHECK-NOT:   obj.
// CHECK:       func.return %p_a
func.func @first(%p: !obj.ref) -> i64 {
  %a = obj.load %p[@Pair::@a] : i64
  func.return %a : i64
}

// EXEC: (5) allocates 0
func.func @read(%x: i64) -> i64 {
  %p = obj.materialize @Pair(%x, %x : i64, i64)
  %a = func.call @first(%p) : (!obj.ref) -> i64
  func.return %a : i64
}

// CHECK-LABEL: @always_escapes(
// CHECK:       func.call @first(%p)
func.func @always_escapes(%x: i64) -> i64 {
  %p = obj.materialize @Pair(%x, %x : i64, i64)
  %a = func.call @first(%p) : (!obj.ref) -> i64
  obj.store_global %p, @kept : !obj.ref
  func.return %a : i64
}

func.func private @move(%from: !obj.ref, %to: !obj.ref) -> i64 {
  %c7 = arith.constant 7 : i64
  obj.store %c7, %to[@Pair::@a] : i64
  %a = obj.load %from[@Pair::@a] : i64
  func.return %a : i64
}

// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 1
func.func @written_back(%x: i64, %rare: i1) -> (i64, i64) {
  %p = obj.materialize @Pair(%x, %x : i64, i64)
  %q = obj.alloc @Pair
  %read = func.call @move(%p, %q) : (!obj.ref, !obj.ref) -> i64
  scf.if %rare {
    obj.store_global %q, @kept : !obj.ref
  }
  %a = obj.load %q[@Pair::@a] : i64
  func.return %read, %a : i64, i64
}

// EXEC: (5) allocates 1
func.func @written_and_passed_twice(%x: i64) -> i64 {
  %p = obj.materialize @Pair(%x, %x : i64, i64)
  %read = func.call @move(%p, %p) : (!obj.ref, !obj.ref) -> i64
  func.return %read : i64
}

func.func private @read_after_global_write(%p: !obj.ref) -> i64 {
  %shared = obj.load_global @kept : !obj.ref
  %read = func.call @move(%p, %shared) : (!obj.ref, !obj.ref) -> i64
  func.return %read : i64
}

// EXEC: (5, 1) allocates 1
func.func @also_reached_by_a_global(%x: i64, %c: i1) -> i64 {
  %p = obj.materialize @Pair(%x, %x : i64, i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  %read = func.call @read_after_global_write(%p) : (!obj.ref) -> i64
  func.return %read : i64
}

func.func private @same(%p: !obj.ref, %q: !obj.ref) -> i1 {
  %same = obj.same %p, %q
  func.return %same : i1
}

// EXEC: (5) allocates 0
func.func @compared_with_another(%x: i64) -> i1 {
  %p = obj.alloc @Pair
  %q = obj.alloc @Pair
  %same = func.call @same(%p, %q) : (!obj.ref, !obj.ref) -> i1
  func.return %same : i1
}

// EXEC: (5) allocates 1
func.func @compared_with_itself(%x: i64) -> i1 {
  %p = obj.alloc @Pair
  %same = func.call @same(%p, %p) : (!obj.ref, !obj.ref) -> i1
  func.return %same : i1
}

func.func private @identity(%p: !obj.ref) -> !obj.ref {
  func.return %p : !obj.ref
}

// The caller has the result already, so the copy returns nothing.
// CHECK-LABEL: func.func private @identity() {
// EXEC: (5) allocates 0
func.func @handed_back(%x: i64) -> i64 {
  %p = obj.alloc @Pair
  %q = func.call @identity(%p) : (!obj.ref) -> !obj.ref
  obj.store %x, %q[@Pair::@a] : i64
  %a = obj.load %p[@Pair::@a] : i64
  func.return %a : i64
}

func.func private @either(%p: !obj.ref, %q: !obj.ref, %x: i64) -> !obj.ref {
  %c3 = arith.constant 3 : i64
  %is_small = arith.cmpi slt, %x, %c3 : i64
  %one = arith.select %is_small, %p, %q : !obj.ref
  func.return %one : !obj.ref
}

// EXEC: (1) allocates 2
// EXEC: (5) allocates 2
func.func @perhaps_handed_back(%x: i64) -> i64 {
  %p = obj.alloc @Pair
  %q = obj.alloc @Pair
  %one = func.call @either(%p, %q, %x) : (!obj.ref, !obj.ref, i64) -> !obj.ref
  obj.store %x, %one[@Pair::@a] : i64
  %a = obj.load %p[@Pair::@a] : i64
  func.return %a : i64
}

func.func private @added(%p: !obj.ref, %x: i64) -> (i64, !obj.ref) {
  %a = obj.load %p[@Pair::@a] : i64
  %sum = arith.addi %a, %x : i64
  obj.store %sum, %p[@Pair::@a] : i64
  func.return %a, %p : i64, !obj.ref
}

// EXEC: (5) allocates 0
func.func @chained(%x: i64) -> (i64, i64) {
  %p = obj.alloc @Pair
  %zero, %q = func.call @added(%p, %x) : (!obj.ref, i64) -> (i64, !obj.ref)
  %once, %r = func.call @added(%q, %x) : (!obj.ref, i64) -> (i64, !obj.ref)
  %twice = obj.load %r[@Pair::@a] : i64
  func.return %once, %twice : i64, i64
}

func.func private @bump_if_pair(%p: !obj.ref) {
  %is_pair = obj.instance_of %p, @Pair
  scf.if %is_pair {
    %c1 = arith.constant 1 : i64
    obj.store %c1, %p[@Pair::@b] : i64
  }
  func.return
}

// EXEC: (0, 0) allocates 0
// EXEC: (1, 0) allocates 0
// EXEC: (1, 1) allocates 0
func.func @null_or_either_class(%some: i1, %pair: i1) -> i64 {
  %null = obj.null
  %p = obj.alloc @Pair
  %other = obj.alloc @Other
  %either = arith.select %pair, %p, %other : !obj.ref
  %maybe = arith.select %some, %either, %null : !obj.ref
  func.call @bump_if_pair(%maybe) : (!obj.ref) -> ()
  %b = obj.load %p[@Pair::@b] : i64
  func.return %b : i64
}

func.func private @at(%m: memref<2xi64>, %i: index, %really: i1) -> i64 {
  %c0 = arith.constant 0 : i64
  obj.guard %really else {
    obj.exit %c0 : i64
  }
  %v = memref.load %m[%i] : memref<2xi64>
  func.return %v : i64
}

func.func private @head(%m: memref<2xi64>, %really: i1) -> i64 {
  %c0 = arith.constant 0 : i64
  obj.guard %really else {
    obj.exit %c0 : i64
  }
  %i = arith.constant 0 : index
  %v = memref.load %m[%i] : memref<2xi64>
  func.return %v : i64
}

// EXEC: (5, 1) allocates 0
func.func @buffer(%x: i64, %really: i1) -> i64 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<2xi64>
  memref.store %x, %m[%c0] : memref<2xi64>
  %v = func.call @head(%m, %really) : (memref<2xi64>, i1) -> i64
  memref.dealloc %m : memref<2xi64>
  func.return %v : i64
}

// CHECK-LABEL: @freed_buffer(
// CHECK:       func.call @head(%{{.*}}) : (memref<2xi64>, i1)
func.func @freed_buffer(%really: i1) -> i64 {
  %m = memref.alloc() : memref<2xi64>
  memref.dealloc %m : memref<2xi64>
  %v = func.call @head(%m, %really) : (memref<2xi64>, i1) -> i64
  func.return %v : i64
}

func.func private @make(%x: i64, %keep: i1) -> memref<2xi64> {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<2xi64>
  memref.store %x, %m[%c0] : memref<2xi64>
  scf.if %keep {
  } else {
    memref.dealloc %m : memref<2xi64>
  }
  func.return %m : memref<2xi64>
}

// CHECK-LABEL: @freed_by_its_maker(
// CHECK:       func.call @head(%{{.*}}) : (memref<2xi64>, i1)
// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 1
func.func @freed_by_its_maker(%x: i64, %keep: i1) -> i64 {
  %m = func.call @make(%x, %keep) : (i64, i1) -> memref<2xi64>
  %v = func.call @head(%m, %keep) : (memref<2xi64>, i1) -> i64
  func.return %v : i64
}

obj.class @Mailbox {
  obj.field @buffer : memref<2xi64>
}

// CHECK-LABEL: @freed_by_another_thread(
// CHECK:       func.call @head(%{{.*}}) : (memref<2xi64>, i1)
func.func @freed_by_another_thread(%mailbox: !obj.ref, %send: i1, %keep: i1) -> i64 {
  %m = memref.alloc() : memref<2xi64>
  scf.if %send {
    obj.store %m, %mailbox[@Mailbox::@buffer] : memref<2xi64>
    obj.unlock %mailbox
  }
  %v = func.call @head(%m, %keep) : (memref<2xi64>, i1) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @no_turn_for_another_thread(
// CHECK:       func.call @head.flat
func.func @no_turn_for_another_thread(%mailbox: !obj.ref, %send: i1, %keep: i1) -> i64 {
  %m = memref.alloc() : memref<2xi64>
  scf.if %send {
    obj.store %m, %mailbox[@Mailbox::@buffer] : memref<2xi64>
  }
  %v = func.call @head(%m, %keep) : (memref<2xi64>, i1) -> i64
  func.return %v : i64
}

// A copy in the callee would be allocated once for each call.
// EXEC: (5, 0) allocates 1
func.func @indexed_at_run_time(%x: i64, %i: index) -> (i64, i64) {
  %true = arith.constant true
  %m = memref.alloc() : memref<2xi64>
  memref.store %x, %m[%i] : memref<2xi64>
  %v = func.call @at(%m, %i, %true) : (memref<2xi64>, index, i1) -> i64
  %w = func.call @at(%m, %i, %true) : (memref<2xi64>, index, i1) -> i64
  func.return %v, %w : i64, i64
}

func.func private @count_down(%p: !obj.ref, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %more = arith.cmpi sgt, %n, %c0 : i64
  scf.if %more {
    %less = arith.subi %n, %c1 : i64
    func.call @count_down(%p, %less) : (!obj.ref, i64) -> ()
    %a = obj.load %p[@Pair::@a] : i64
    %sum = arith.addi %a, %n : i64
    obj.store %sum, %p[@Pair::@a] : i64
  }
  func.return
}

// EXEC: (5) allocates 0
func.func @recursion(%n: i64) -> i64 {
  %p = obj.alloc @Pair
  func.call @count_down(%p, %n) : (!obj.ref, i64) -> ()
  %a = obj.load %p[@Pair::@a] : i64
  func.return %a : i64
}
