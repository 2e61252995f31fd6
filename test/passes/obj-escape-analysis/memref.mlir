// RUN: xdsl-opt -p obj-escape-analysis,obj-verify %s | filecheck %s

obj.global @last : memref<2xi64, strided<[1], offset: 1>>

// CHECK-LABEL: @middle(
// CHECK-SAME: {obj.arguments = ["0: to result 0"], obj.effects = "none"}
func.func private @middle(%whole: memref<4xi64>) -> memref<2xi64, strided<[1], offset: 1>> {
  %view = memref.subview %whole[1] [2] [1] : memref<4xi64> to memref<2xi64, strided<[1], offset: 1>>
  func.return %view : memref<2xi64, strided<[1], offset: 1>>
}

// A buffer goes wherever a view of it goes.

// CHECK-LABEL: @views(
// CHECK-NEXT: %viewed = {{.*}}"callee"
// CHECK-NEXT: %published = {{.*}}"global"
// CHECK-NEXT: %cast = {{.*}}"local"
// CHECK-NEXT: %returned = {{.*}}"caller"
func.func @views() -> memref<?xi64> {
  %viewed = memref.alloca() : memref<4xi64>
  %published = memref.alloc() : memref<4xi64>
  %cast = memref.alloc() : memref<4xi64>
  %returned = memref.alloc() : memref<4xi64>
  %a = func.call @middle(%viewed) : (memref<4xi64>) -> memref<2xi64, strided<[1], offset: 1>>
  %b = func.call @middle(%published) : (memref<4xi64>) -> memref<2xi64, strided<[1], offset: 1>>
  obj.store_global %b, @last : memref<2xi64, strided<[1], offset: 1>>
  %c = "memref.cast"(%cast) : (memref<4xi64>) -> memref<?xi64>
  %d = "memref.cast"(%returned) : (memref<4xi64>) -> memref<?xi64>
  func.return %d : memref<?xi64>
}

// CHECK-LABEL: @lost_from_sight(
// CHECK-NEXT: %address = {{.*}}"global"
// CHECK-NEXT: %unranked = {{.*}}"global"
// CHECK-NEXT: %measured = {{.*}}"local"
func.func @lost_from_sight(%n: index) {
  %address = memref.alloc() : memref<4xi64>
  %unranked = memref.alloc() : memref<4xi64>
  %measured = memref.alloc(%n) : memref<?xi64>
  %a = "memref.extract_aligned_pointer_as_index"(%address) : (memref<4xi64>) -> index
  %bits = arith.index_cast %a : index to i64
  %b = "memref.cast"(%unranked) : (memref<4xi64>) -> memref<*xi64>
  %c0 = arith.constant 0 : index
  %c = "memref.dim"(%measured, %c0) : (memref<?xi64>, index) -> index
  func.return
}

// CHECK-LABEL: @copy_numbers(
// CHECK-SAME: ["0: read, free", "1: write"]
func.func @copy_numbers(%from: memref<4xi64>, %to: memref<4xi64>) {
  "memref.copy"(%from, %to) : (memref<4xi64>, memref<4xi64>) -> ()
  memref.dealloc %from : memref<4xi64>
  func.return
}

// CHECK-LABEL: @copy_buffers(
// CHECK-NEXT: %table = {{.*}}"local"
// CHECK-NEXT: %row = {{.*}}"caller"
func.func @copy_buffers(%out: memref<memref<4xi64>>) {
  %table = memref.alloc() : memref<memref<4xi64>>
  %row = memref.alloc() : memref<4xi64>
  memref.store %row, %table[] : memref<memref<4xi64>>
  "memref.copy"(%table, %out) : (memref<memref<4xi64>>, memref<memref<4xi64>>) -> ()
  func.return
}

// CHECK-LABEL: @free_unranked(
// CHECK-SAME: {obj.effects = "free"}
func.func @free_unranked(%buffer: memref<*xi64>) {
  memref.dealloc %buffer : memref<*xi64>
  func.return
}

// CHECK-LABEL: @scratch_and_carried(
// CHECK: %scratch = {{.*}}{obj.escape = "local", obj.dies_in = array<i64: 1>}
// CHECK-NEXT: %next = {{.*}}{obj.escape = "local", obj.outlives_iteration
func.func @scratch_and_carried(%n: index, %first: memref<i64>) {
  %c1 = arith.constant 1 : index
  %final = scf.for %i = %c1 to %n step %c1 iter_args(%old = %first) -> (memref<i64>) {
    %scratch = memref.alloc() : memref<i64>
    %next = memref.alloc() : memref<i64>
    "memref.copy"(%old, %scratch) : (memref<i64>, memref<i64>) -> ()
    "memref.copy"(%scratch, %next) : (memref<i64>, memref<i64>) -> ()
    memref.dealloc %scratch : memref<i64>
    scf.yield %next : memref<i64>
  }
  func.return
}
