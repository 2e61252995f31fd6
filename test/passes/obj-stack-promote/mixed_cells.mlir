// RUN: xdsl-opt -p obj-stack-promote,obj-verify %s | filecheck %s

// A copy or unknown code blurs an object's cells, so that its buffer seems to be any of its
// objects. Still, a move tests only references of the moving object's own kind.

obj.class @Box { obj.field @v : i64 }
obj.class @Holder {
  obj.field @box : !obj.ref
  obj.field @buffer : memref<2xi64>
}
obj.global @kept : !obj.ref

func.func private @shuffle(!obj.ref) attributes {obj.no_capture = array<i64: 0>}
func.func private @keep(%box: !obj.ref, %buffer: memref<2xi64>) {
  obj.store_global %box, @kept : !obj.ref
  func.return
}

// CHECK-LABEL: @buffer_in_a_cell(
// CHECK:       obj.materialize stack @Holder
// CHECK:       obj.heapify
// CHECK-NOT:   @Holder::@buffer
// CHECK:       func.call @shuffle
func.func @buffer_in_a_cell(%rare: i1, %buffer: memref<2xi64>) -> i1 {
  %null = obj.null
  %holder = obj.materialize @Holder(%null, %buffer : !obj.ref, memref<2xi64>)
  scf.if %rare {
    func.call @shuffle(%holder) : (!obj.ref) -> ()
  }
  %same = obj.same %holder, %null
  func.return %same : i1
}

// EXEC: (0, 0, 0, 5) allocates 0
// EXEC: (0, 1, 0, 5) allocates 0
// EXEC: (0, 1, 1, 5) allocates 1
// EXEC: (1, 1, 1, 5) allocates 1
func.func @buffer_in_a_value(%copies: i1, %keeps: i1, %is_box: i1, %x: i64) -> (i64, i1) {
  %c0 = arith.constant 0 : index
  %null = obj.null
  %box = obj.alloc @Box
  %buffer = memref.alloca() : memref<2xi64>
  memref.store %x, %buffer[%c0] : memref<2xi64>
  %blurred = scf.if %copies -> (memref<2xi64>) {
    %holder = obj.materialize @Holder(%box, %buffer : !obj.ref, memref<2xi64>)
    %copy = obj.copy %holder
    %held = obj.load %copy[@Holder::@buffer] : memref<2xi64>
    scf.yield %held : memref<2xi64>
  } else {
    scf.yield %buffer : memref<2xi64>
  }
  %either = arith.select %is_box, %box, %null : !obj.ref
  scf.if %keeps {
    func.call @keep(%either, %blurred) : (!obj.ref, memref<2xi64>) -> ()
  }
  %v = memref.load %blurred[%c0] : memref<2xi64>
  %kept = obj.load_global @kept : !obj.ref
  %same = obj.same %kept, %box
  func.return %v, %same : i64, i1
}
