// Stock passes act on the declared effects, so those must be the truth. The effect that keeps an
// error is in obj_errors.mlir.
// RUN: xdsl-opt -p cse,obj-verify %s | filecheck %s --check-prefix CSE
// RUN: xdsl-opt -p licm,obj-verify %s | filecheck %s --check-prefix LICM
// RUN: xdsl-opt -p dce,obj-verify %s | filecheck %s --check-prefix DCE

builtin.module attributes {obj.assume_no_errors} {
obj.class @Box { obj.field @v : i64 }
obj.global @g : i64

// Equal allocations are still two objects.
// CSE-LABEL: @allocations(
// CSE:       "test.op"(%a, %a2, %b, %b2, %c, %c2, %d, %d2, %e, %e2, %z, %z2)
func.func @allocations(%p: !obj.ref, %n: index, %x: i64) {
  %a = obj.alloc @Box
  %a2 = obj.alloc @Box
  %b = obj.materialize @Box(%x : i64)
  %b2 = obj.materialize @Box(%x : i64)
  %c = obj.alloc_array %n : i64
  %c2 = obj.alloc_array %n : i64
  %d = obj.materialize_array [%x] : i64
  %d2 = obj.materialize_array [%x] : i64
  %e = obj.copy %p
  %e2 = obj.copy %p
  %z = obj.zone_open
  %z2 = obj.zone_open
  "test.op"(%a, %a2, %b, %b2, %c, %c2, %d, %d2, %e, %e2, %z, %z2)
    : (!obj.ref, !obj.ref, !obj.ref, !obj.ref, !obj.ref, !obj.ref, !obj.ref, !obj.ref,
       !obj.ref, !obj.ref, !obj.zone, !obj.zone) -> ()
  func.return
}

// Reads merge where nothing writes. A length, a class and an identity never change.
// CSE-LABEL: @repeats(
// CSE:       func.return %v, %v, %n, %n, %is, %is
func.func @repeats(%p: !obj.ref, %a: !obj.ref) -> (i64, i64, index, index, i1, i1) {
  %v = obj.load %p[@Box::@v] : i64
  %v2 = obj.load %p[@Box::@v] : i64
  %n = obj.length %a
  %is = obj.instance_of %p, @Box
  "test.op"() : () -> ()
  %n2 = obj.length %a
  %is2 = obj.instance_of %p, @Box
  func.return %v, %v2, %n, %n2, %is, %is2 : i64, i64, index, index, i1, i1
}

// Each of these ops may change what the load after it sees.
// CSE-LABEL: @barriers(
// CSE:       func.return %first, %stored, %copied, %locked, %unlocked, %invoked
func.func @barriers(%a: !obj.ref, %b: !obj.ref, %i: index) -> (i64, i64, i64, i64, i64, i64) {
  %x = arith.constant 1 : i64
  %first = obj.load_element %a[%i] : i64
  obj.store_element %x, %b[%i] : i64
  %stored = obj.load_element %a[%i] : i64
  obj.copy_elements %b[%i], %b[%i], %i : i64
  %copied = obj.load_element %a[%i] : i64
  obj.lock %b
  %locked = obj.load_element %a[%i] : i64
  obj.unlock %b
  %unlocked = obj.load_element %a[%i] : i64
  obj.invoke "m"(%b) : (!obj.ref) -> ()
  %invoked = obj.load_element %a[%i] : i64
  func.return %first, %stored, %copied, %locked, %unlocked, %invoked : i64, i64, i64, i64, i64, i64
}

// The same goes for fields and globals.
// CSE-LABEL: @stores(
// CSE:       func.return %v, %v2, %g, %g2
func.func @stores(%p: !obj.ref, %q: !obj.ref, %x: i64) -> (i64, i64, i64, i64) {
  %v = obj.load %p[@Box::@v] : i64
  obj.store %x, %q[@Box::@v] : i64
  %v2 = obj.load %p[@Box::@v] : i64
  %g = obj.load_global @g : i64
  obj.store_global %x, @g : i64
  %g2 = obj.load_global @g : i64
  func.return %v, %v2, %g, %g2 : i64, i64, i64, i64
}

// Each trip needs its own object, and a loop that does not run may not touch %p. Only null moves.
// LICM-LABEL: @invariants(
// LICM-NEXT:  obj.null
// LICM-NEXT:  scf.for
func.func @invariants(%p: !obj.ref, %n: index, %x: i64) {
  scf.for %i = %n to %n step %n {
    %nil = obj.null
    %a = obj.alloc @Box
    %b = obj.materialize @Box(%x : i64)
    %c = obj.alloc_array %n : i64
    %d = obj.materialize_array [%x] : i64
    %e = obj.copy %p
    %z = obj.zone_open
    %v = obj.load %p[@Box::@v] : i64
    %element = obj.load_element %p[%n] : i64
    %g = obj.load_global @g : i64
    %length = obj.length %p
    %same = obj.same %p, %p
    %is = obj.instance_of %p, @Box
    %array = obj.is_array %p : i64
  }
  func.return
}

// DCE-LABEL: @unused(
// DCE-NEXT:  func.return
func.func @unused(%p: !obj.ref, %n: index, %x: i64) {
  %z = obj.zone_open
  %a = obj.alloc zone(%z) @Box
  %b = obj.materialize stack @Box(%x : i64)
  %c = obj.alloc_array %n : i64
  %d = obj.materialize_array [%x] : i64
  %e = obj.copy %p
  %v = obj.load %p[@Box::@v] : i64
  %element = obj.load_element %p[%n] : i64
  %g = obj.load_global @g : i64
  %length = obj.length %p
  %nil = obj.null
  %same = obj.same %p, %nil
  %is = obj.instance_of %p, @Box
  %array = obj.is_array %p : i64
  func.return
}

// DCE-LABEL: @observable(
// DCE-NEXT:  obj.store %x
// DCE-NEXT:  obj.store_element
// DCE-NEXT:  obj.copy_elements
// DCE-NEXT:  obj.store_global
// DCE-NEXT:  obj.lock
// DCE-NEXT:  obj.unlock
// DCE-NEXT:  obj.invoke
// DCE-NEXT:  obj.zone_close
// DCE-NEXT:  scf.if
// DCE-NEXT:    obj.guard
// DCE-NEXT:      obj.cold
// DCE-NEXT:      obj.exit
func.func @observable(%p: !obj.ref, %z: !obj.zone, %n: index, %x: i64, %c: i1) {
  obj.store %x, %p[@Box::@v] : i64
  obj.store_element %x, %p[%n] : i64
  obj.copy_elements %p[%n], %p[%n], %n : i64
  obj.store_global %x, @g : i64
  obj.lock %p
  obj.unlock %p
  %unused = obj.invoke "m"(%p) : (!obj.ref) -> i64
  obj.zone_close %z
  scf.if %c {
    obj.guard %c else {
      obj.cold
      obj.exit
    }
  }
  func.return
}
}
