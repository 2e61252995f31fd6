// RUN: xdsl-opt -p obj-forward,obj-verify %s | xdsl-opt | filecheck %s

obj.global @shared : !obj.ref
obj.global @other : !obj.ref
obj.global @flag : i1
func.func private @make(%n: index) -> !obj.ref {
  %a = obj.alloc_array %n : i64
  func.return %a : !obj.ref
}
func.func private @make_in(%zone: !obj.zone, %n: index) -> !obj.ref {
  %a = obj.alloc_array zone(%zone) %n : i64
  func.return %a : !obj.ref
}
func.func private @make_locked(%n: index) -> !obj.ref {
  %a = obj.alloc_array %n : i64
  obj.lock %a
  func.return %a : !obj.ref
}

// CHECK-LABEL: @dead(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
// EXEC: (3) allocates 1
func.func @dead(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// The copy has the same length.
// CHECK-LABEL: @measured_afterwards(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
// EXEC: (3) allocates 1
func.func @measured_afterwards(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %b = obj.copy %a
  %m = obj.length %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @compared_afterwards(
// CHECK:       obj.copy
// EXEC: (3) allocates 2
func.func @compared_afterwards(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %b = obj.copy %a
  %same = obj.same %a, %b
  obj.store_global %same, @flag : i1
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @escaped(
// CHECK:       obj.copy
// EXEC: (3) allocates 2
func.func @escaped(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  obj.store_global %a, @other : !obj.ref
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @in_dead_container(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
func.func @in_dead_container(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %holder = obj.materialize_array [%a] : !obj.ref
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @in_live_container(
// CHECK:       obj.copy
// EXEC: (3) allocates 3
func.func @in_live_container(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %holder = obj.materialize_array [%a] : !obj.ref
  %b = obj.copy %a
  obj.store_global %holder, @other : !obj.ref
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @holds_itself(
// CHECK:       obj.copy
// EXEC: (3) allocates 2
func.func @holds_itself(%n: index) -> index {
  %a = obj.alloc_array %n : !obj.ref
  %c0 = arith.constant 0 : index
  obj.store_element %a, %a[%c0] : !obj.ref
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// A copy starts unlocked.
// CHECK-LABEL: @locked(
// CHECK:       obj.copy
// EXEC: (3) allocates 2
func.func @locked(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  obj.lock %a
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @copy_locked(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
// EXEC: (3) allocates 1
func.func @copy_locked(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %b = obj.copy %a
  obj.lock %b
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @from_callee(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
// EXEC: (3) allocates 1
func.func @from_callee(%n: index) -> index {
  %a = func.call @make(%n) : (index) -> !obj.ref
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @locked_by_callee(
// CHECK:       obj.copy
// EXEC: (3) allocates 2
func.func @locked_by_callee(%n: index) -> index {
  %a = func.call @make_locked(%n) : (index) -> !obj.ref
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// The copy outlives the zone.
// CHECK-LABEL: @from_zone(
// CHECK:       obj.copy
// EXEC: (3) allocates 1
func.func @from_zone(%n: index) -> index {
  %zone = obj.zone_open
  %a = obj.alloc_array zone(%zone) %n : i64
  %b = obj.copy %a
  obj.zone_close %zone
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @from_callees_zone(
// CHECK:       obj.copy
// EXEC: (3) allocates 1
func.func @from_callees_zone(%n: index) -> index {
  %zone = obj.zone_open
  %a = func.call @make_in(%zone, %n) : (!obj.zone, index) -> !obj.ref
  %b = obj.copy %a
  obj.zone_close %zone
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @into_zone(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
func.func @into_zone(%n: index) -> index {
  %a = obj.alloc_array %n : i64
  %zone = obj.zone_open
  %b = obj.copy zone(%zone) %a
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @stack_to_heap(
// CHECK:       obj.copy
// EXEC: (3) allocates 1
func.func @stack_to_heap(%n: index) -> index {
  %a = obj.materialize_array stack [%n] : index
  %b = obj.copy %a
  obj.store_global %b, @shared : !obj.ref
  %length = obj.length %b
  func.return %length : index
}

// CHECK-LABEL: @stack_to_stack(
// CHECK-NOT:   obj.copy
// CHECK:       obj.length %a
// EXEC: (3) allocates 0
func.func @stack_to_stack(%n: index) -> index {
  %a = obj.materialize_array stack [%n] : index
  %b = obj.copy stack %a
  %length = obj.length %b
  func.return %length : index
}

// The caller may still have it.
// CHECK-LABEL: @argument(
// CHECK:       obj.copy
func.func @argument(%a: !obj.ref) -> !obj.ref {
  %b = obj.copy %a
  func.return %b : !obj.ref
}

// Each round's original is the last round's copy.
// CHECK-LABEL: @updated_in_loop(
// CHECK-NOT:   obj.copy
// CHECK:       func.return
// EXEC: (4) allocates 1
func.func @updated_in_loop(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc_array %n : index
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%a = %first) -> (!obj.ref) {
    %b = obj.copy %a
    obj.store_element %i, %b[%i] : index
    scf.yield %b : !obj.ref
  }
  %v = obj.load_element %last[%c1] : index
  func.return %v : index
}

// The next round needs the original again.
// CHECK-LABEL: @made_outside_loop(
// CHECK:       obj.copy
// EXEC: (4) allocates 5
func.func @made_outside_loop(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = obj.alloc_array %n : index
  scf.for %i = %c0 to %n step %c1 {
    %b = obj.copy %a
    obj.store_element %i, %b[%i] : index
    obj.store_global %b, @shared : !obj.ref
  }
  func.return
}

// The original dies when its op runs again, while the last copy is still in use.
// CHECK-LABEL: @stack_in_loop(
// CHECK:       obj.copy
// EXEC: (4) allocates 1
func.func @stack_in_loop(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc_array %n : index
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%last = %first) -> (!obj.ref) {
    %a = obj.materialize_array stack [%i] : index
    obj.copy_elements %last[%c0], %a[%c0], %c1 : index
    %b = obj.copy stack %a
    scf.yield %b : !obj.ref
  }
  %v = obj.load_element %end[%c0] : index
  printf.print_format "{}", %v : index
  func.return
}

func.func private @first(%m: memref<?xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %v = memref.load %m[%c0] : memref<?xi64>
  func.return %v : i64
}

// The original's dealloc goes, and the copy's frees it.
// CHECK-LABEL: @buffer(
// CHECK-NOT:   memref.{{copy|dealloc}}
// CHECK:       func.call @first(%a)
// CHECK-NEXT:  memref.dealloc %a
// EXEC: (3, 7) allocates 1
func.func @buffer(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  memref.dealloc %a : memref<?xi64>
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @buffer_read_afterwards(
// CHECK:       memref.copy
// EXEC: (3, 7) allocates 2
func.func @buffer_read_afterwards(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  %u = func.call @first(%a) : (memref<?xi64>) -> i64
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @buffer_more_aligned(
// CHECK:       memref.copy
// EXEC: (3, 7) allocates 2
func.func @buffer_more_aligned(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %b = memref.alloc(%n) {alignment = 64 : i64} : memref<?xi64>
  "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  memref.dealloc %a : memref<?xi64>
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @buffer_on_stack(
// CHECK:       memref.copy
// EXEC: (3, 7) allocates 1
func.func @buffer_on_stack(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloca(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @buffer_freed_by_alias(
// CHECK:       memref.copy
// EXEC: (3, 7) allocates 2
func.func @buffer_freed_by_alias(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %alias = "memref.cast"(%a) : (memref<?xi64>) -> memref<3xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  memref.dealloc %alias : memref<3xi64>
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// CHECK-LABEL: @buffer_copied_sometimes(
// CHECK:       memref.copy
// EXEC: (3, 7, 1) allocates 2
func.func @buffer_copied_sometimes(%n: index, %x: i64, %c: i1) -> i64 {
  %c0 = arith.constant 0 : index
  %a = memref.alloc(%n) : memref<?xi64>
  memref.store %x, %a[%c0] : memref<?xi64>
  %b = memref.alloc(%n) : memref<?xi64>
  scf.if %c {
    "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
  }
  memref.dealloc %a : memref<?xi64>
  %v = func.call @first(%b) : (memref<?xi64>) -> i64
  memref.dealloc %b : memref<?xi64>
  func.return %v : i64
}

// KNOWN MISS: the copy stays, since the dealloc also serves the path that makes no copy.
// CHECK-LABEL: @buffer_freed_after_join(
// CHECK:       memref.copy
func.func @buffer_freed_after_join(%n: index, %c: i1) {
  %a = memref.alloc(%n) : memref<?xi64>
  scf.if %c {
    %b = memref.alloc(%n) : memref<?xi64>
    "memref.copy"(%a, %b) : (memref<?xi64>, memref<?xi64>) -> ()
    memref.dealloc %b : memref<?xi64>
  }
  memref.dealloc %a : memref<?xi64>
  func.return
}
