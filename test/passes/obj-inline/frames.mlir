// RUN: xdsl-opt -p obj-inline,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }

func.func private @scratch(%x: i64) -> i64 {
  %cell = memref.alloca() : memref<i64>
  memref.store %x, %cell[] : memref<i64>
  %y = memref.load %cell[] : memref<i64>
  func.return %y : i64
}
func.func private @sized(%n: index) {
  %cells = memref.alloca(%n) : memref<?xi64>
  func.return
}
func.func private @looping(%n: index) {
  %c1 = arith.constant 1 : index
  scf.for %i = %c1 to %n step %c1 {
    %cell = memref.alloca() : memref<i64>
  }
  func.return
}
func.func private @scoped(%n: index) {
  "memref.alloca_scope"() ({
    %cells = memref.alloca(%n) : memref<?xi64>
    "memref.alloca_scope.return"() : () -> ()
  }) : () -> ()
  func.return
}
func.func private @wide() {
  %cells = memref.alloca() : memref<1000xi64>
  func.return
}
func.func private @boxed(%x: i64) -> i64 {
  %box = obj.alloc stack @Box
  %old = obj.load %box[@Box::@v] : i64
  obj.store %x, %box[@Box::@v] : i64
  %sum = arith.addi %old, %x : i64
  func.return %sum : i64
}

// An alloca leaves the loop. A stack object has one slot anyway, and is zeroed where its op is.
// CHECK-LABEL: @in_a_loop(
// CHECK-NEXT:  %cell = memref.alloca()
// CHECK:       scf.for
// CHECK-NEXT:    memref.store %i, %cell[]
// CHECK-NEXT:    memref.load
// CHECK-NEXT:    obj.alloc stack @Box
// EXEC: (5) allocates 0
func.func @in_a_loop(%n: i64) -> i64 {
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c1 to %n step %c1 iter_args(%sum = %c1) -> (i64) : i64 {
    %a = func.call @scratch(%i) : (i64) -> i64
    %b = func.call @boxed(%a) : (i64) -> i64
    %next = arith.addi %sum, %b : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// CHECK-LABEL: @unbounded(
// CHECK-NEXT:  func.call @sized
// CHECK-NEXT:  func.call @looping
// CHECK-NEXT:  memref.alloca_scope
// EXEC: (5) allocates 0
func.func @unbounded(%n: index) {
  func.call @sized(%n) : (index) -> ()
  func.call @looping(%n) : (index) -> ()
  func.call @scoped(%n) : (index) -> ()
  func.return
}

// CHECK-LABEL: @on_any_thread(
// CHECK:       func.call @scratch
// CHECK-NEXT:  func.call @boxed
func.func @on_any_thread(%x: i64) {
  "test.op"() ({
    %a = func.call @scratch(%x) : (i64) -> i64
    %b = func.call @boxed(%a) : (i64) -> i64
    "test.termop"() : () -> ()
  }) : () -> ()
  func.return
}

// CHECK-LABEL: @large_frame(
// CHECK-NEXT:  memref.alloca() : memref<1000xi64>
func.func @large_frame() {
  func.call @wide() : () -> ()
  func.return
}

// CHECK-LABEL: @large_frame_at_each_level(
// CHECK-NEXT:  func.call @wide
func.func @large_frame_at_each_level(%again: i1) {
  func.call @wide() : () -> ()
  scf.if %again {
    func.call @large_frame_at_each_level(%again) : (i1) -> ()
  }
  func.return
}
