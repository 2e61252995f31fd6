// RUN: xdsl-opt -p obj-reuse,obj-zone-promote,obj-verify %s | filecheck %s

// No level of a recursion holds a spare while it waits for the next.

obj.global @kept : !obj.ref

// The array is left for a zone, which closes before the call.
// EXEC: (3) allocates 0
// CHECK-LABEL: @private_array(
// CHECK-NOT:   obj.reuse
// CHECK:       obj.zone_close
// CHECK:       func.call @private_array
func.func @private_array(%depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = arith.constant 1000 : index
  scf.for %i = %c0 to %depth step %c1 {
    %array = obj.alloc_array %length : index
    obj.store_element %i, %array[%i] : index
    func.call @private_array(%i) : (index) -> ()
  }
  func.return
}

// Every level needs its array during the call in any case. The loop runs in four calls.
// EXEC: (3) allocates 4
func.func @needed_array(%depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = arith.constant 1000 : index
  scf.for %i = %c0 to %depth step %c1 {
    %array = obj.alloc_array %length : index
    func.call @needed_array(%i) : (index) -> ()
    obj.store_element %i, %array[%i] : index
  }
  func.return
}

// One array for the inner call, and one each for before and after it.
// EXEC: (0, 99) allocates 1
// EXEC: (1, 99) allocates 3
func.func @escaping_array(%calls: index, %when: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %array = obj.alloc_array %c9 : index
    %rare = arith.cmpi eq, %i, %when : index
    scf.if %rare {
      obj.store_global %array, @kept : !obj.ref
    }
    %descends = arith.cmpi ult, %i, %calls : index
    scf.if %descends {
      func.call @escaping_array(%c0, %when) : (index, index) -> ()
    }
  }
  func.return
}

// EXEC: (2) allocates 3
// CHECK-LABEL: @buffer(
// CHECK:       memref.dealloc
// CHECK:       func.call @buffer
// CHECK:       func.return
func.func @buffer(%depth: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  scf.for %i = %c0 to %c9 step %c1 {
    %buffer = memref.alloc() : memref<1000xindex>
    memref.store %i, %buffer[%i] : memref<1000xindex>
    memref.dealloc %buffer : memref<1000xindex>
  }
  %descends = arith.cmpi ne, %depth, %c0 : index
  scf.if %descends {
    %less = arith.subi %depth, %c1 : index
    func.call @buffer(%less) : (index) -> ()
    printf.print_format "{}", %less : index
  }
  func.return
}

// The result is made on the way up. The caller does not allocate it on the way down.
// CHECK-LABEL: @result(
// CHECK-NOT:   memref.alloc
// CHECK:       func.call @result(
func.func @result(%depth: index) -> memref<1000xindex> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %depth step %c1 {
    %inner = func.call @result(%i) : (index) -> memref<1000xindex>
    memref.dealloc %inner : memref<1000xindex>
  }
  %buffer = memref.alloc() : memref<1000xindex>
  func.return %buffer : memref<1000xindex>
}
