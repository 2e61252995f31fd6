// RUN: xdsl-opt -p obj-lower-exceptions,obj-verify --split-input-file %s | filecheck %s
// RUN: xdsl-opt -p obj-lower-exceptions,obj-lower-exceptions --split-input-file %s | filecheck %s

obj.class @Error {}

// Code that cannot throw is untouched, and so is a call to it under a catch.
// CHECK-LABEL: func.func private @quiet(%x: i64) -> i64 {
// CHECK-NEXT:    func.return %x : i64
func.func private @quiet(%x: i64) -> i64 {
  func.return %x : i64
}

// A throw is an exit with zero for the other results. A new object needs no check for null.
// CHECK-LABEL: func.func private @loud(%x: i64, %ok: i1) -> (i64, !obj.ref)
// CHECK:         %e = obj.alloc @Error
// CHECK-NEXT:    obj.exit %c0, %e : i64, !obj.ref
// CHECK:         func.return %x, %null : i64, !obj.ref
func.func private @loud(%x: i64, %ok: i1) -> i64 {
  obj.guard %ok else {
    %e = obj.alloc @Error
    obj.throw %e
  }
  func.return %x : i64
}

// Any other is checked, or a throw of null would pass for a return.
// CHECK-LABEL: func.func private @throws_its_argument
// CHECK-NEXT:    obj.check %e
// CHECK-NEXT:    obj.exit %e : !obj.ref
func.func private @throws_its_argument(%e: !obj.ref) {
  obj.throw %e
}

// CHECK-LABEL: func.func private @goes_on
// CHECK:         %v, %thrown = func.call @loud(%x, %ok)
// CHECK-NEXT:    %[[FINE:.*]] = obj.same %thrown, %null
// CHECK-NEXT:    obj.guard %[[FINE]] else {
// CHECK-NEXT:      obj.exit %c0, %thrown : i64, !obj.ref
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %x, %null
func.func private @goes_on(%x: i64, %ok: i1) -> i64 {
  %v = func.call @loud(%x, %ok) : (i64, i1) -> i64
  // After a throw %x would not be zero, so this is no tail call.
  func.return %x : i64
}

// A tail call needs no test, through a yield either.
// CHECK-LABEL: func.func private @hands_on
// CHECK-NOT:     obj.guard
// CHECK:           %v, %[[E:.*]] = func.call @loud(%x, %ok)
// CHECK-NEXT:      scf.yield %v, %[[E]] : i64, !obj.ref
// CHECK:           scf.yield %x, %null : i64, !obj.ref
// CHECK-NEXT:    }
// CHECK-NEXT:    func.return %r, %{{thrown.*}} : i64, !obj.ref
func.func private @hands_on(%x: i64, %ok: i1) -> i64 {
  %r = scf.if %ok -> (i64) {
    %v = func.call @loud(%x, %ok) : (i64, i1) -> i64
    scf.yield %v : i64
  } else {
    scf.yield %x : i64
  }
  func.return %r : i64
}

// An exit leaves one scope, so the exception is passed on after it.
// CHECK-LABEL: func.func private @crosses_a_scope
// CHECK:         %s, %thrown = obj.scope -> i64, !obj.ref {
// CHECK:           obj.exit %x, %null : i64, !obj.ref
// CHECK-NEXT:    }
// CHECK-NEXT:    obj.same %thrown, %null
func.func private @crosses_a_scope(%x: i64, %ok: i1) -> i64 {
  %s = obj.scope -> i64 {
    %v = func.call @loud(%x, %ok) : (i64, i1) -> i64
    obj.exit %x : i64
  }
  %sum = arith.addi %s, %x : i64
  func.return %sum : i64
}

// A catch around one call leaves nothing but the call. It catches all, so @catches cannot throw.
// CHECK-LABEL: func.func @catches(%x: i64, %ok: i1, %any: !obj.ref) -> i64 {
// CHECK:         %v, %thrown = func.call @goes_on(%x, %ok) : (i64, i1) -> (i64, !obj.ref)
// CHECK-NEXT:    %fine = obj.same %thrown, %null
// CHECK:       ^handler:
// CHECK-NEXT:    obj.cold
// CHECK:         func.call @quiet(%x) : (i64) -> i64
// CHECK-NEXT:    func.call @hands_on
func.func @catches(%x: i64, %ok: i1, %any: !obj.ref) -> i64 {
  %null = obj.null
  %r, %e = obj.catch -> i64 {
    %v = func.call @goes_on(%x, %ok) : (i64, i1) -> i64
    obj.exit %v : i64
  }
  %fine = obj.same %e, %null
  cf.cond_br %fine, ^next, ^handler
^handler:
  func.return %x : i64
^next:
  %ignored = obj.catch {
    %a = func.call @quiet(%x) : (i64) -> i64
    %b = func.call @hands_on(%x, %ok) : (i64, i1) -> i64
    %c = func.call @crosses_a_scope(%x, %ok) : (i64, i1) -> i64
    func.call @throws_its_argument(%any) : (!obj.ref) -> ()
    obj.exit
  }
  func.return %r : i64
}

// -----

obj.class @Error {}

// No chain of calls has a catch above it, so the throw is the error.
// CHECK-LABEL: func.func @never_caught(%e: !obj.ref) {
// CHECK-NEXT:    obj.check %e
// CHECK-NEXT:    obj.uncaught %e
func.func @never_caught(%e: !obj.ref) {
  obj.throw %e
}

// This one is caught within the module, but not by outside callers, who see the old type.
// CHECK-LABEL: func.func @sometimes_caught(%{{.*}}: !obj.ref) {
// CHECK:         %thrown, %site = func.call @sometimes_caught.throwing
// CHECK:           func.call @obj.uncaught(%thrown, %site)
// CHECK:       func.func private @sometimes_caught.throwing(%e: !obj.ref) -> (!obj.ref, i32)
func.func @sometimes_caught(%e: !obj.ref) {
  obj.throw %e
}

// So does whoever has a function's address.
// CHECK-LABEL: func.func private @addressed(%{{.*}}: !obj.ref) {
// CHECK:       func.func private @addressed.throwing
func.func private @addressed(%e: !obj.ref) {
  obj.throw %e
}

// Nothing is thrown out of an op with no model, though a catch lies around it.
// CHECK-LABEL: func.func @main
// CHECK:         func.call @sometimes_caught.throwing
// CHECK:         "test.op"() ({
// CHECK:           func.call @addressed.throwing
// CHECK:             func.call @obj.uncaught
// CHECK:           "test.termop"
func.func @main(%e: !obj.ref) {
  %caught = obj.catch {
    func.call @sometimes_caught(%e) : (!obj.ref) -> ()
    func.call @addressed(%e) : (!obj.ref) -> ()
    "test.op"() ({
      func.call @addressed(%e) : (!obj.ref) -> ()
      "test.termop"() : () -> ()
    }) {callback = @addressed} : () -> ()
    obj.exit
  }
  func.return
}

// -----

// CHECK-LABEL: obj.class @Calm {
// CHECK-NEXT:    obj.method "run.obj.throws" = @calm.throwing
// CHECK-NEXT:    obj.method "run" = @calm
// CHECK:       obj.class @Wild {
// CHECK-NEXT:    obj.method "run.obj.throws" = @wild
// CHECK-NEXT:  }
obj.class @Calm { obj.method "run" = @calm }
obj.class @Wild { obj.method "run" = @wild }

// CHECK:       func.func private @calm(%self: !obj.ref) {
func.func private @calm(%self: !obj.ref) {
  func.return
}
// CHECK:       func.func private @wild(%self: !obj.ref) -> !obj.ref
func.func private @wild(%self: !obj.ref) {
  obj.throw %self
}

// Only the invoke that a throwing class can reach is changed.
// CHECK-LABEL: func.func @main
// CHECK:         obj.invoke "run"(%calm) : (!obj.ref) -> ()
// CHECK-NEXT:    obj.invoke "run.obj.throws"(%either) : (!obj.ref) -> !obj.ref
func.func @main(%c: i1) {
  %calm = obj.alloc @Calm
  %wild = obj.alloc @Wild
  %either = arith.select %c, %calm, %wild : !obj.ref
  %e = obj.catch {
    obj.invoke "run"(%calm) : (!obj.ref) -> ()
    obj.invoke "run"(%either) : (!obj.ref) -> ()
    obj.exit
  }
  func.return
}

// -----

// In an open world, other code may invoke the method by its own name and type.
// CHECK-LABEL: obj.class @Wild {
// CHECK-NEXT:    obj.method "run.obj.throws_at" = @wild.throwing
// CHECK-NEXT:    obj.method "run" = @wild
// CHECK:       func.func private @wild(%{{.*}}: !obj.ref) {
// And the receiver may be of a class that has only the method of the old name.
// CHECK:         %[[KNOWN:.*]] = obj.instance_of exact %any, @Wild
// CHECK-NEXT:    scf.if %[[KNOWN]]
// CHECK-NEXT:      obj.invoke "run.obj.throws_at"(%any)
// CHECK:           obj.invoke "run"(%any)
builtin.module attributes {obj.open_world} {
  obj.class @Wild { obj.method "run" = @wild }
  func.func private @wild(%self: !obj.ref) {
    obj.throw %self
  }
  func.func @main(%any: !obj.ref) {
    %e = obj.catch {
      obj.invoke "run"(%any) : (!obj.ref) -> ()
      obj.exit
    }
    func.return
  }
}

// -----

// The way to a throw is cold from where it can end in nothing else. A loop on it may be hot.
// CHECK-LABEL: func.func private @complains
// CHECK:       ^loop:
// CHECK-NEXT:    cf.cond_br
// CHECK-NEXT:  ^message:
// CHECK-NEXT:    obj.cold
// CHECK:       ^detail:
// CHECK-NEXT:    cf.br
// CHECK-NEXT:  ^throw:
// CHECK-NEXT:    obj.cold
func.func private @complains(%e: !obj.ref, %ok: i1, %again: i1, %long: i1) {
  cf.cond_br %ok, ^fine, ^loop
^loop:
  cf.cond_br %again, ^loop, ^message
^message:
  cf.cond_br %long, ^detail, ^throw
^detail:
  cf.br ^throw
^throw:
  obj.throw %e
^fine:
  func.return
}
func.func @listens(%e: !obj.ref, %c: i1) {
  %caught = obj.catch {
    func.call @complains(%e, %c, %c, %c) : (!obj.ref, i1, i1, i1) -> ()
    obj.exit
  }
  func.return
}
