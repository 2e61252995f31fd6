// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | filecheck %s

// A local variable of a C compiler.
// CHECK-LABEL: @rank_0(
// CHECK-NEXT:  func.return %x
func.func @rank_0(%x: i64) -> i64 {
  %m = memref.alloca() : memref<i64>
  memref.store %x, %m[] : memref<i64>
  %v = memref.load %m[] : memref<i64>
  func.return %v : i64
}

// [0, 1] and [1, 0] are two cells, and the dealloc goes with the buffer.
// CHECK-LABEL: @rank_2(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %x
func.func @rank_2(%x: i64, %y: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2x3xi64>
  memref.store %x, %m[%c0, %c1] : memref<2x3xi64>
  memref.store %y, %m[%c1, %c0] : memref<2x3xi64>
  %v = memref.load %m[%c0, %c1] : memref<2x3xi64>
  memref.dealloc %m : memref<2x3xi64>
  func.return %v : i64
}

// The limit is on all the cells, not on each dimension.
// CHECK-LABEL: @too_many_cells(
// CHECK:       %m = memref.alloc() : memref<8x9xi64>
// CHECK-NEXT:  %v = memref.load %m[%c0, %c0]
// CHECK-NEXT:  func.return %v
func.func @too_many_cells() -> i64 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<8x9xi64>
  %v = memref.load %m[%c0, %c0] : memref<8x9xi64>
  func.return %v : i64
}

// Reading a cell that was never written is legal.
// CHECK-LABEL: @undefined_cell(
// CHECK-NEXT:  %c0 = arith.constant 0 : i64
// CHECK-NEXT:  func.return %c0
func.func @undefined_cell() -> i64 {
  %m = memref.alloca() : memref<i64>
  %v = memref.load %m[] : memref<i64>
  func.return %v : i64
}

// A pointer to a local.
// CHECK-LABEL: @nested(
// CHECK-NEXT:  func.return %x
func.func @nested(%x: i64) -> i64 {
  %m = memref.alloca() : memref<i64>
  %pointer = memref.alloca() : memref<memref<i64>>
  memref.store %m, %pointer[] : memref<memref<i64>>
  %alias = memref.load %pointer[] : memref<memref<i64>>
  memref.store %x, %alias[] : memref<i64>
  %v = memref.load %m[] : memref<i64>
  func.return %v : i64
}

// A cast is an alias, and remembers the size that its type forgets.
// CHECK-LABEL: @cast(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %x, %c3
func.func @cast(%x: i64) -> (i64, index) {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<3xi64>
  %any = "memref.cast"(%m) : (memref<3xi64>) -> memref<?xi64>
  memref.store %x, %any[%c0] : memref<?xi64>
  %v = memref.load %m[%c0] : memref<3xi64>
  %n = memref.dim %any, %c0 : memref<?xi64>
  func.return %v, %n : i64, index
}

// It is built with only the cells that were written, and cast again.
// CHECK-LABEL: @cast_escapes(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       scf.if %c {
// CHECK-NEXT:    %m = memref.alloc() {alignment = 64 : i64} : memref<3xi64>
// CHECK-NEXT:    memref.store %x, %m[%c1]
// CHECK-NEXT:    %[[T:.+]] = "memref.cast"(%m)
// CHECK-NEXT:    "test.op"(%[[T]])
func.func @cast_escapes(%c: i1, %x: i64) {
  %c1 = arith.constant 1 : index
  %m = memref.alloc() {alignment = 64 : i64} : memref<3xi64>
  %any = "memref.cast"(%m) : (memref<3xi64>) -> memref<?xi64>
  memref.store %x, %any[%c1] : memref<?xi64>
  scf.if %c {
    "test.op"(%any) : (memref<?xi64>) -> ()
  }
  func.return
}

// A dynamic size may be a constant.
// CHECK-LABEL: @constant_size(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %c5
func.func @constant_size() -> index {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %m = memref.alloc(%c5) : memref<2x?xi64>
  %size = memref.dim %m, %c1 : memref<2x?xi64>
  func.return %size : index
}

// This one is not.
// CHECK-LABEL: @run_time_size(
// CHECK:       %m = memref.alloc(%n) : memref<2x?xi64>
// CHECK-NEXT:  %size = memref.dim %m, %c1
// CHECK-NEXT:  func.return %size
func.func @run_time_size(%n: index) -> index {
  %c1 = arith.constant 1 : index
  %m = memref.alloc(%n) : memref<2x?xi64>
  %size = memref.dim %m, %c1 : memref<2x?xi64>
  func.return %size : index
}

// A copy takes the cells as they are at the time.
// CHECK-LABEL: @copy(
// CHECK-NEXT:  func.return %x
func.func @copy(%x: i64, %y: i64) -> i64 {
  %from = memref.alloca() : memref<i64>
  %to = memref.alloca() : memref<i64>
  memref.store %x, %from[] : memref<i64>
  "memref.copy"(%from, %to) : (memref<i64>, memref<i64>) -> ()
  memref.store %y, %from[] : memref<i64>
  %v = memref.load %to[] : memref<i64>
  func.return %v : i64
}

// A copy through a temporary is a load and a store.
// CHECK-LABEL: @copy_with_real(
// CHECK-NEXT:  %[[T:.+]] = memref.load %from[]
// CHECK-NEXT:  memref.store %[[T]], %to[]
// CHECK-NEXT:  func.return
func.func @copy_with_real(%from: memref<i64>, %to: memref<i64>) {
  %m = memref.alloca() : memref<i64>
  "memref.copy"(%from, %m) : (memref<i64>, memref<i64>) -> ()
  "memref.copy"(%m, %to) : (memref<i64>, memref<i64>) -> ()
  func.return
}

// A heap buffer sinks, and only the path that builds it frees it.
// CHECK-LABEL: @alloc_sinks(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    %m = memref.alloc() : memref<i64>
// CHECK-NEXT:    memref.store %x, %m[]
// CHECK-NEXT:    "test.op"(%m)
// CHECK-NEXT:    memref.dealloc %m : memref<i64>
// CHECK-NEXT:  } else {
func.func @alloc_sinks(%c: i1, %x: i64) {
  %m = memref.alloc() : memref<i64>
  memref.store %x, %m[] : memref<i64>
  scf.if %c {
    "test.op"(%m) : (memref<i64>) -> ()
    memref.dealloc %m : memref<i64>
  } else {
    memref.dealloc %m : memref<i64>
  }
  func.return
}

// An alloca goes altogether or stays: moving it would change how long it lives.
// CHECK-LABEL: @alloca_stays(
// CHECK-NEXT:  %m = memref.alloca() : memref<i64>
// CHECK-NEXT:  memref.store %x, %m[]
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    "test.op"(%m)
func.func @alloca_stays(%c: i1, %x: i64) {
  %m = memref.alloca() : memref<i64>
  memref.store %x, %m[] : memref<i64>
  scf.if %c {
    "test.op"(%m) : (memref<i64>) -> ()
  }
  func.return
}

// KNOWN MISS: a view has no model, so the buffer stays. The load must see a store through it.
// CHECK-LABEL: @view(
// CHECK:       %m = memref.alloc() : memref<2xi64>
// CHECK-NEXT:  %tail = memref.subview %m
// CHECK-NEXT:  memref.store %x, %tail[%c0]
// CHECK-NEXT:  %v = memref.load %m[%c1]
// CHECK-NEXT:  func.return %v
func.func @view(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2xi64>
  %tail = memref.subview %m[1] [1] [1] : memref<2xi64> to memref<1xi64, strided<[1], offset: 1>>
  memref.store %x, %tail[%c0] : memref<1xi64, strided<[1], offset: 1>>
  %v = memref.load %m[%c1] : memref<2xi64>
  func.return %v : i64
}

// Under this layout, both indices name one cell.
// CHECK-LABEL: @layout(
// CHECK:       %m = memref.alloc() : memref<2xi64, strided<[0]>>
// CHECK-NEXT:  memref.store %x, %m[%c0]
// CHECK-NEXT:  %v = memref.load %m[%c1]
// CHECK-NEXT:  func.return %v
func.func @layout(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2xi64, strided<[0]>>
  memref.store %x, %m[%c0] : memref<2xi64, strided<[0]>>
  %v = memref.load %m[%c1] : memref<2xi64, strided<[0]>>
  func.return %v : i64
}

// Another memory space may be shared with other threads.
// CHECK-LABEL: @memory_space(
// CHECK-NEXT:  %m = memref.alloc() : memref<i64, 3 : i32>
// CHECK-NEXT:  memref.store %x, %m[]
// CHECK-NEXT:  %v = memref.load %m[]
// CHECK-NEXT:  func.return %v
func.func @memory_space(%x: i64) -> i64 {
  %m = memref.alloc() : memref<i64, 3 : i32>
  memref.store %x, %m[] : memref<i64, 3 : i32>
  %v = memref.load %m[] : memref<i64, 3 : i32>
  func.return %v : i64
}
