// RUN: xdsl-escape explain - < %s | filecheck %s
// RUN: xdsl-escape run %s --engine interp --arg 10 --profile %t.json
// RUN: filecheck %s --check-prefix=PROFILE < %t.json

obj.global @kept : !obj.ref

func.func private @fill(%a: !obj.ref, %i: index) attributes {no_inline} {
  obj.store_element %i, %a[%i] : index
  func.return
}

func.func private @scratch(%n: index) -> !obj.ref attributes {no_inline} {
  // CHECK:      %unbounded = obj.alloc_array : index in @scratch: kept in a zone
  // CHECK:        obj-zone-promote: is in a zone that its caller opens
  %unbounded = obj.alloc_array %n : index
  func.return %unbounded : !obj.ref
}

func.func @main(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %c9000 = arith.constant 9000 : index
  scf.for %i = %c0 to %n step %c1 {
    // CHECK:      %small = obj.alloc_array : index in @main: has several fates
    // CHECK-NEXT:   kept on the stack
    // CHECK:        allocated on the heap at <stdin>:42:7
    // CHECK-NEXT:     obj-stack-promote: is moved to the heap for obj.store_global
    %small = obj.alloc_array %c16 : index
    // CHECK:      %large = obj.alloc_array : index in @main: reused until it escapes
    // CHECK:        obj-stack-promote: is not on the stack: its 72016 bytes are more than max-object-bytes
    %large = obj.alloc_array %c9000 : index
    %temporary = func.call @scratch(%n) : (index) -> !obj.ref
    func.call @fill(%small, %i) : (!obj.ref, index) -> ()
    func.call @fill(%large, %i) : (!obj.ref, index) -> ()
    func.call @fill(%temporary, %i) : (!obj.ref, index) -> ()
    %ok = arith.cmpi ult, %i, %c8 : index
    // CHECK:      obj.guard in @main: its exit rebuilds
    // CHECK-NEXT:   %small
    obj.guard %ok else {
      obj.store_global %small, @kept : !obj.ref
      obj.exit
    }
  }
  func.return
}

// The move to the heap is charged to its site.
// PROFILE:      "name": "small", {{.*}} "allocations": 1,
