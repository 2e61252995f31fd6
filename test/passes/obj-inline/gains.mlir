// RUN: xdsl-opt -p 'obj-inline{max-size=0},obj-partial-sroa,obj-verify' %s | filecheck %s
// RUN: xdsl-opt -p 'obj-inline{max-size=0 max-freeing-size=1},obj-verify' %s | filecheck %s --check-prefix=TIGHT

// No callee here counts as small, and none that is public has an only call.
obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref

func.func @get(%box: !obj.ref) -> i64 {
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}
func.func @get_pinned(%box: !obj.ref) -> i64 attributes {no_inline} {
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}
func.func @keep(%box: !obj.ref) {
  obj.store_global %box, @kept : !obj.ref
  func.return
}
func.func @keep_if(%box: !obj.ref, %rare: i1) {
  scf.if %rare {
    func.call @keep(%box) : (!obj.ref) -> ()
  }
  func.return
}
func.func @make(%v: i64) -> !obj.ref {
  %box = obj.materialize @Box(%v : i64)
  func.return %box : !obj.ref
}
func.func @make_kept(%v: i64) -> !obj.ref {
  %box = obj.materialize @Box(%v : i64)
  obj.store_global %box, @kept : !obj.ref
  func.return %box : !obj.ref
}
func.func @first(%cells: memref<2xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %v = memref.load %cells[%c0] : memref<2xi64>
  func.return %v : i64
}

// CHECK-LABEL: @local_argument(
// CHECK-NEXT:  func.return %x
// TIGHT-LABEL: @local_argument(
// TIGHT:       func.call @get(
// EXEC: (4) allocates 0
func.func @local_argument(%x: i64) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  %v = func.call @get(%box) : (!obj.ref) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @published_argument(
// CHECK:       func.call @get(
// EXEC: (4) allocates 1
func.func @published_argument(%x: i64) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  obj.store_global %box, @kept : !obj.ref
  %v = func.call @get(%box) : (!obj.ref) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @not_to_be_inlined(
// CHECK:       func.call @get_pinned(
// EXEC: (4) allocates 1
func.func @not_to_be_inlined(%x: i64) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  %v = func.call @get_pinned(%box) : (!obj.ref) -> i64
  func.return %v : i64
}

// CHECK-LABEL: @rare_escape_in_callee(
// CHECK-NEXT:  scf.if %rare {
// CHECK-NEXT:    obj.materialize
// EXEC: (4, 0) allocates 0
// EXEC: (4, 1) allocates 1
func.func @rare_escape_in_callee(%x: i64, %rare: i1) {
  %box = obj.materialize @Box(%x : i64)
  func.call @keep_if(%box, %rare) : (!obj.ref, i1) -> ()
  func.return
}

// CHECK-LABEL: @sure_escape_in_callee(
// CHECK:       func.call @keep(
// EXEC: (4) allocates 1
func.func @sure_escape_in_callee(%x: i64) {
  %box = obj.materialize @Box(%x : i64)
  func.call @keep(%box) : (!obj.ref) -> ()
  func.return
}

// CHECK-LABEL: @fresh_result(
// CHECK-NEXT:  func.return %x
// EXEC: (4) allocates 0
func.func @fresh_result(%x: i64) -> i64 {
  %box = func.call @make(%x) : (i64) -> !obj.ref
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @published_result(
// CHECK-NEXT:  func.call @make_kept(
// EXEC: (4) allocates 1
func.func @published_result(%x: i64) -> i64 {
  %box = func.call @make_kept(%x) : (i64) -> !obj.ref
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

func.func @make_or_share(%v: i64, %rare: i1) -> !obj.ref {
  %box = obj.materialize @Box(%v : i64)
  scf.if %rare {
    obj.store_global %box, @kept : !obj.ref
  }
  func.return %box : !obj.ref
}

// CHECK-LABEL: @result_that_rarely_escapes(
// CHECK-NOT:   func.call
// EXEC: (4, 0) allocates 0
// EXEC: (4, 1) allocates 1
func.func @result_that_rarely_escapes(%x: i64, %rare: i1) -> i64 {
  %box = func.call @make_or_share(%x, %rare) : (i64, i1) -> !obj.ref
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

// CHECK-LABEL: @cold_call(
// CHECK-NEXT:  obj.guard %ok else {
// CHECK:         func.call @get(
// EXEC: (4, 1) allocates 0
func.func @cold_call(%x: i64, %ok: i1) -> i64 {
  %box = obj.materialize @Box(%x : i64)
  obj.guard %ok else {
    %v = func.call @get(%box) : (!obj.ref) -> i64
    obj.exit %v : i64
  }
  func.return %x : i64
}

// CHECK-LABEL: @buffer(
// CHECK-NOT:   memref
// CHECK:       func.return %x
// EXEC: (4) allocates 0
func.func @buffer(%x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %cells = memref.alloc() : memref<2xi64>
  memref.store %x, %cells[%c0] : memref<2xi64>
  %v = func.call @first(%cells) : (memref<2xi64>) -> i64
  memref.dealloc %cells : memref<2xi64>
  func.return %v : i64
}

func.func private @called_once(%x: i64) -> i64 {
  %square = arith.muli %x, %x : i64
  func.return %square : i64
}
func.func private @called_twice(%x: i64) -> i64 {
  %square = arith.muli %x, %x : i64
  func.return %square : i64
}

// CHECK-LABEL: @only_call(
// CHECK-NEXT:  arith.muli
// CHECK-NEXT:  func.call @called_twice
// CHECK-NEXT:  func.call @called_twice
// TIGHT-LABEL: @only_call(
// TIGHT-NEXT:  func.call @called_once
// EXEC: (2) allocates 0
func.func @only_call(%x: i64) -> i64 {
  %a = func.call @called_once(%x) : (i64) -> i64
  %b = func.call @called_twice(%a) : (i64) -> i64
  %c = func.call @called_twice(%b) : (i64) -> i64
  func.return %c : i64
}
