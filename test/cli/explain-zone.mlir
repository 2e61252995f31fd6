// RUN: xdsl-escape explain %s -p obj-zone-promote | filecheck %s

obj.class @Link { obj.field @next : !obj.ref }
obj.class @Pair { obj.field @first : !obj.ref }
obj.global @kept : !obj.ref

// A zone that a caller opens is released there.
// CHECK:      %built = obj.materialize @Link in @build: has several fates
// CHECK-NEXT:   kept in a zone in @build
// CHECK:        allocated on the heap at {{.*}} in @in_a_callee
// CHECK-NEXT:     obj-zone-promote: is released to the heap for obj.store_global
// CHECK-NEXT:       - {{.*}}: returned
// CHECK-NEXT:         received by @in_a_callee
// CHECK-NEXT:         stored in the global @kept
func.func private @build(%n: index) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %null) -> (!obj.ref) {
    %built = obj.materialize @Link(%tail : !obj.ref)
    scf.yield %built : !obj.ref
  }
  func.return %list : !obj.ref
}

func.func @in_a_callee(%n: index, %rare: i1) {
  %list = func.call @build(%n) : (index) -> !obj.ref
  scf.if %rare {
    obj.store_global %list, @kept : !obj.ref
  }
  func.return
}

// CHECK:      %own = obj.materialize @Link in @here: has several fates
// CHECK-NEXT:   kept in a zone in @here
// CHECK:        allocated on the heap at {{.*}} in @here
// CHECK-NEXT:     obj-zone-promote: is released to the heap for obj.store_global
// CHECK-NEXT:       - {{.*}}: stored in the global @kept
// Another zone of the same function is never released.
// CHECK-NEXT: %private = obj.materialize @Pair in @here: kept in a zone
func.func @here(%n: index, %rare: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %null) -> (!obj.ref) {
    %own = obj.materialize @Link(%tail : !obj.ref)
    scf.yield %own : !obj.ref
  }
  %pairs = scf.for %i = %c0 to %n step %c1 iter_args(%tail = %null) -> (!obj.ref) {
    %private = obj.materialize @Pair(%tail : !obj.ref)
    scf.yield %private : !obj.ref
  }
  scf.if %rare {
    obj.store_global %list, @kept : !obj.ref
  }
  obj.lock %pairs
  func.return
}

// A release takes the whole zone, with what does not itself escape.
// CHECK:      %inner = obj.alloc @Link in @wrap: has several fates
// CHECK:          is released to the heap for obj.store_global
// CHECK:          stored in the global @kept
// CHECK:      %outer = obj.materialize @Pair in @wrap: has several fates
// CHECK:          is released to the heap for obj.store_global
// CHECK-NEXT:       - {{.*}}: another object of its zone escapes here
func.func private @wrap() -> !obj.ref {
  %inner = obj.alloc @Link
  %outer = obj.materialize @Pair(%inner : !obj.ref)
  func.return %outer : !obj.ref
}

func.func @only_a_part(%rare: i1) {
  %pair = func.call @wrap() : () -> !obj.ref
  scf.if %rare {
    %first = obj.load %pair[@Pair::@first] : !obj.ref
    obj.store_global %first, @kept : !obj.ref
  }
  func.return
}

// These zones are in the input. One release follows the call that fills its zone and lets the
// object out, and the other has no cause.
// CHECK:      %given = obj.alloc @Link in @fill: has several fates
// CHECK:          explain: is released to the heap for func.call
// CHECK:      %unused = obj.alloc @Link in @by_hand: has several fates
// CHECK:          its zone is released here
func.func private @fill(%holder: !obj.ref, %zone: !obj.zone) {
  %given = obj.alloc zone(%zone) @Link
  obj.store %given, %holder[@Link::@next] : !obj.ref
  func.return
}

func.func @by_hand(%holder: !obj.ref) {
  %zone = obj.zone_open
  func.call @fill(%holder, %zone) : (!obj.ref, !obj.zone) -> ()
  obj.zone_release %zone
  obj.zone_close %zone
  %other = obj.zone_open
  %unused = obj.alloc zone(%other) @Link
  obj.zone_release %other
  obj.zone_close %other
  func.return
}
