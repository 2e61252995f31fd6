// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s
// RUN: xdsl-escape check %s --verdicts --arg 20 | filecheck %s --check-prefix RUNS
// RUN: xdsl-escape explain %s | filecheck %s --check-prefix EXPLAIN

// RUNS: interpreter: same results, output and objects, and every verdict holds
// RUNS: native code: same results, output and objects

obj.class @Box { obj.field @v : i32 }
obj.global @kept : !obj.ref

// The object is real only on the path that asks, and even there it needs no heap.
// CHECK-LABEL: func.func @rarely
// CHECK-NOT:     @Box
// CHECK:         obj.guard
// CHECK-NEXT:      obj.materialize stack @Box
// CHECK-NEXT:      obj.identity_hash
// EXPLAIN:     asked for its identity hash
func.func @rarely(%v: i32, %ok: i1) -> i32 attributes {no_inline} {
  %box = obj.materialize @Box(%v : i32)
  obj.guard %ok else {
    %hash = obj.identity_hash %box : i32
    obj.exit %hash : i32
  }
  %w = obj.load %box[@Box::@v] : i32
  func.return %w : i32
}

// An unused hash stays, since it decides those of later objects.
// CHECK-LABEL: func.func @folded
// CHECK:         %first = obj.identity_hash %r
// CHECK-NEXT:    %unused = obj.identity_hash %other
// CHECK-NOT:     obj.identity_hash
// CHECK:         func.return %first, %first, %zero
func.func @folded(%r: !obj.ref, %other: !obj.ref) -> (i32, i32, i32) {
  %null = obj.null
  %first = obj.identity_hash %r : i32
  %unused = obj.identity_hash %other : i32
  %second = obj.identity_hash %r : i32
  %zero = obj.identity_hash %null : i32
  func.return %first, %second, %zero : i32, i32, i32
}

// A copy would have another hash, so neither the argument nor the result is flattened.
// CHECK-LABEL: func.func private @asks(%box: !obj.ref)
func.func private @asks(%box: !obj.ref) -> i32 attributes {no_inline} {
  %hash = obj.identity_hash %box : i32
  func.return %hash : i32
}

// CHECK-LABEL: func.func private @gives_hashed
// CHECK-SAME:    -> !obj.ref
func.func private @gives_hashed() -> !obj.ref attributes {no_inline} {
  %box = obj.alloc @Box
  %hash = obj.identity_hash %box : i32
  obj.store %hash, %box[@Box::@v] : i32
  func.return %box : !obj.ref
}

// CHECK-LABEL: func.func private @gives_plain(%v: i32) -> i32
func.func private @gives_plain(%v: i32) -> !obj.ref attributes {no_inline} {
  %box = obj.materialize @Box(%v : i32)
  func.return %box : !obj.ref
}

// Nor can a hashed original stand for its copy.
// CHECK-LABEL: func.func @copies
// CHECK:         obj.copy
func.func @copies() -> i32 attributes {no_inline} {
  %box = func.call @gives_hashed() : () -> !obj.ref
  %copy = obj.copy %box
  obj.store_global %copy, @kept : !obj.ref
  %hash = func.call @asks(%copy) : (!obj.ref) -> i32
  func.return %hash : i32
}

// CHECK-LABEL: func.func @main
func.func @main(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %odd = arith.trunci %i : i32 to i1
    %a = func.call @rarely(%i, %odd) : (i32, i1) -> i32
    %box = func.call @gives_hashed() : () -> !obj.ref
    %b = obj.load %box[@Box::@v] : i32
    %c = func.call @asks(%box) : (!obj.ref) -> i32
    %plain = func.call @gives_plain(%i) : (i32) -> !obj.ref
    %d = func.call @asks(%plain) : (!obj.ref) -> i32
    %e = func.call @copies() : () -> i32
    printf.print_format "{} {} {} {} {}\n", %a : i32, %b : i32, %c : i32, %d : i32, %e : i32
  }
  func.return
}
