// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

obj.global @kept : memref<4xi64>

// CHECK-LABEL: @one_slot_for_two(
// CHECK-NEXT:  %[[SLOT:.+]] = memref.alloca() : memref<4xi64>
// CHECK-NOT:   {{memref.alloc|dealloc}}
// CHECK:       memref.store %x, %[[SLOT]]
// CHECK-NEXT:  memref.store %x, %[[SLOT]]
// CHECK-NEXT:  }
func.func @one_slot_for_two(%n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %a = memref.alloc() : memref<4xi64>
    memref.store %x, %a[%i] : memref<4xi64>
    memref.dealloc %a : memref<4xi64>
    %b = memref.alloc() : memref<4xi64>
    memref.store %x, %b[%i] : memref<4xi64>
    memref.dealloc %b : memref<4xi64>
  }
  func.return
}

// CHECK-LABEL: @one_free_for_either(
// CHECK-NOT:   {{memref.alloc\(|dealloc}}
// CHECK:       func.return
func.func @one_free_for_either(%c: i1) {
  %a = memref.alloc() : memref<4xi64>
  %b = memref.alloc() : memref<4xi64>
  %either = arith.select %c, %a, %b : memref<4xi64>
  memref.dealloc %either : memref<4xi64>
  func.return
}

// CHECK-LABEL: @one_free_for_it_or_an_argument(
// CHECK-NOT:   memref.alloc()
// CHECK:       arith.cmpi eq
// CHECK:       scf.if
// CHECK-NEXT:  memref.dealloc %either
func.func @one_free_for_it_or_an_argument(%c: i1, %b: memref<4xi64>) {
  %a = memref.alloc() : memref<4xi64>
  %either = arith.select %c, %a, %b : memref<4xi64>
  memref.dealloc %either : memref<4xi64>
  func.return
}

func.func private @release(%m: memref<4xi64>) {
  memref.dealloc %m : memref<4xi64>
  func.return
}

// CHECK-LABEL: @freed_by_a_callee(
// CHECK-NEXT:  memref.alloc()
func.func @freed_by_a_callee() {
  %a = memref.alloc() : memref<4xi64>
  func.call @release(%a) : (memref<4xi64>) -> ()
  func.return
}

// EXEC: (64, 5) allocates 0
// EXEC: (65, 5) allocates 1
func.func @run_time_length(%n: index, %x: i64) -> (i64, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.subi %n, %c1 : index
  %m = memref.alloc(%n) : memref<?x2xi64>
  memref.store %x, %m[%last, %c1] : memref<?x2xi64>
  %v = memref.load %m[%last, %c1] : memref<?x2xi64>
  %rows = memref.dim %m, %c0 : memref<?x2xi64>
  memref.dealloc %m : memref<?x2xi64>
  func.return %v, %rows : i64, index
}

// It is freed only if it has moved.
// EXEC: (0, 1, 5) allocates 0
// EXEC: (1, 1, 5) allocates 1
func.func @escapes_rarely(%rare: i1, %i: index, %x: i64) -> i64 {
  %m = memref.alloc() : memref<4xi64>
  memref.store %x, %m[%i] : memref<4xi64>
  scf.if %rare {
    obj.store_global %m, @kept : memref<4xi64>
  }
  %v = memref.load %m[%i] : memref<4xi64>
  memref.dealloc %m : memref<4xi64>
  func.return %v : i64
}

// CHECK-LABEL: @escapes_with_a_view_live(
// CHECK-NEXT:  memref.alloc()
func.func @escapes_with_a_view_live(%rare: i1, %i: index) -> i64 {
  %m = memref.alloc() : memref<4xi64>
  %half = memref.subview %m[0] [2] [1] : memref<4xi64> to memref<2xi64>
  scf.if %rare {
    obj.store_global %m, @kept : memref<4xi64>
  }
  %v = memref.load %half[%i] : memref<2xi64>
  func.return %v : i64
}
