// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s

obj.class @Box {
  obj.field @v : index
}
obj.global @kept : !obj.ref

func.func private @bump(%p: !obj.ref) attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %old = obj.load %p[@Box::@v] : index
  %new = arith.addi %old, %c1 : index
  obj.store %new, %p[@Box::@v] : index
  func.return
}

// Were it built on the loop's first trip, the call could no longer be flattened.
// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 1
// CHECK-LABEL: @flattened_before_it_is_moved(
// CHECK-NOT:   stack
// CHECK:       func.call @bump(%{{.*}}) : (index) -> index
func.func @flattened_before_it_is_moved(%n: index, %rare: i1) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %p = obj.alloc @Box
  scf.for %i = %c0 to %n step %c1 {
    func.call @bump(%p) : (!obj.ref) -> ()
  }
  scf.if %rare {
    obj.store_global %p, @kept : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : index
  func.return %v : index
}

func.func private @mark(%a: !obj.ref, %i: index) attributes {no_inline} {
  obj.store_element %i, %a[%i] : index
  func.return
}

// EXEC: (4, 2, 0) allocates 0
// EXEC: (4, 2, 1) allocates 1
// CHECK-LABEL: @left_for_the_stack(
// CHECK:       obj.alloc_array stack
// CHECK-NEXT:  scf.for
func.func @left_for_the_stack(%n: index, %when: index, %rare: i1) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %a = obj.alloc_array %c4 : index
  scf.for %i = %c0 to %n step %c1 {
    %now = arith.cmpi eq, %i, %when : index
    scf.if %now {
      func.call @mark(%a, %i) : (!obj.ref, index) -> ()
    }
  }
  scf.if %rare {
    obj.store_global %a, @kept : !obj.ref
  }
  %v = obj.load_element %a[%c2] : index
  func.return %v : index
}
