// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p convert-obj-to-llvm,obj-verify %s > %t
// RUN: filecheck %s < %t
// RUN: xdsl-opt -t llvm < %t > /dev/null

// Each copy of a loop has one call of @trip.
func.func private @trip() -> i1
func.func private @tested()

// The flag is a constant in each version, and only the first can hand over.
// CHECK-LABEL: llvm.func @falls
// CHECK:         llvm.cond_br %flag{{.*}}, ^[[FIRST:bb[0-9]+]]({{.*}}), ^[[SECOND:bb[0-9]+]](
// CHECK:       ^[[FIRST]](
// CHECK-NEXT:    %[[TRUE:.+]] = llvm.mlir.constant(true)
// CHECK-NEXT:    llvm.cond_br %[[TRUE]],
// CHECK:         llvm.call @trip
// CHECK:         llvm.cond_br %flag{{.*}}, ^[[FIRST]]({{.*}}), ^[[SECOND]](
// CHECK:       ^[[SECOND]](
// CHECK-NEXT:    %[[FALSE:.+]] = llvm.mlir.constant(false)
// CHECK-NEXT:    llvm.cond_br %[[FALSE]],
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.cond_br
// CHECK:         llvm.br ^[[SECOND]](
func.func @falls(%x: i64, %y: i64) {
  %first = arith.cmpi eq, %x, %y : i64
  cf.br ^loop(%first : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.br ^loop(%next : i1)
}

// CHECK-LABEL:   llvm.func @rises
// CHECK-COUNT-2:   llvm.call @trip
// CHECK-NOT:       llvm.call @trip
func.func @rises() {
  %false = arith.constant false
  cf.br ^loop(%false : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %found = func.call @trip() : () -> i1
  %next = arith.ori %flag, %found : i1
  cf.br ^loop(%next : i1)
}

// CHECK-LABEL: llvm.func @goes_both_ways
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @goes_both_ways() {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %toggle = func.call @trip() : () -> i1
  %next = arith.xori %flag, %toggle : i1
  cf.br ^loop(%next : i1)
}

// CHECK-LABEL: llvm.func @reset_on_one_back_edge
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @reset_on_one_back_edge(%reset: i1) {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.cond_br %reset, ^loop(%true : i1), ^loop(%next : i1)
}

// CHECK-LABEL: llvm.func @never_tested
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @never_tested() {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.br ^loop(%next : i1)
}

// CHECK-LABEL: llvm.func @ends_the_loop
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @ends_the_loop() {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.cond_br %flag, ^loop(%next : i1), ^done
^done:
  func.return
}

// Choosing a version would branch on the flag even if the loop makes no trip.
// CHECK-LABEL: llvm.func @may_be_undefined
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @may_be_undefined(%from: index, %to: index, %step: index, %cell: memref<i1>) {
  %first = memref.load %cell[] : memref<i1>
  %last = scf.for %i = %from to %to step %step iter_args(%flag = %first) -> (i1) {
    scf.if %flag {
      func.call @tested() : () -> ()
    }
    %keep = func.call @trip() : () -> i1
    %next = arith.andi %flag, %keep : i1
    scf.yield %next : i1
  }
  func.return
}

// CHECK-LABEL: llvm.func @two_ways_in
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @two_ways_in(%side: i1) {
  %true = arith.constant true
  cf.cond_br %side, ^loop(%true : i1), ^rest(%true : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  cf.br ^rest(%flag : i1)
^rest(%same: i1):
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %same, %keep : i1
  cf.br ^loop(%next : i1)
}

// A value that outlives the loop comes from whichever version ran last.
// CHECK-LABEL: llvm.func @used_afterwards
// CHECK:         %[[RAW:.+]] = llvm.alloca %{{.+}} x i1
// CHECK:         %[[SLOT:.+]] = llvm.bitcast %[[RAW]]
// CHECK:         %[[ONE:.+]] = llvm.call @trip
// CHECK-NEXT:    llvm.store %[[ONE]], %[[SLOT]]
// CHECK:         %[[OTHER:.+]] = llvm.call @trip
// CHECK-NEXT:    llvm.store %[[OTHER]], %[[SLOT]]
// CHECK:         %[[LAST:.+]] = llvm.load %[[SLOT]]
// CHECK-NEXT:    llvm.return %[[LAST]]
func.func @used_afterwards(%again: i1) -> i1 {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.cond_br %again, ^loop(%next : i1), ^done
^done:
  func.return %keep : i1
}

// Both versions use the one slot.
// CHECK-LABEL:   llvm.func @shared_slot
// CHECK:           llvm.alloca
// CHECK-NOT:       llvm.alloca
// CHECK:           llvm.call @trip
// CHECK-NOT:       llvm.alloca
// CHECK:           llvm.call @trip
func.func @shared_slot() {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  %buffer = memref.alloca() : memref<4xi64>
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.br ^loop(%next : i1)
}

// CHECK-LABEL: llvm.func @fresh_stack
// CHECK:         llvm.call @trip
// CHECK-NOT:     llvm.call @trip
func.func @fresh_stack(%size: index) {
  %true = arith.constant true
  cf.br ^loop(%true : i1)
^loop(%flag: i1):
  %buffer = memref.alloca(%size) : memref<?xi64>
  scf.if %flag {
    func.call @tested() : () -> ()
  }
  %keep = func.call @trip() : () -> i1
  %next = arith.andi %flag, %keep : i1
  cf.br ^loop(%next : i1)
}
