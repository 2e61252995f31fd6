// RUN: xdsl-opt -p obj-elide-locks,obj-verify %s | filecheck %s

obj.class @Box {}

func.func private @may_throw(%ok: i1, %e: !obj.ref) {
  obj.guard %ok else { obj.throw %e }
  func.return
}

// `synchronized` on a private object, with an unlock on each way out.
// CHECK-LABEL: func.func private @private_monitor
// CHECK-NOT:     lock
// CHECK:         func.return
func.func private @private_monitor(%ok: i1, %any: !obj.ref) {
  %null = obj.null
  %box = obj.alloc @Box
  obj.lock %box
  %e = obj.catch {
    func.call @may_throw(%ok, %any) : (i1, !obj.ref) -> ()
    obj.exit
  }
  %fine = obj.same %e, %null
  obj.guard %fine else {
    obj.unlock %box
    obj.throw %e
  }
  obj.unlock %box
  func.return
}

// The object is thrown while it is locked, so the catcher must find it so.
// CHECK-LABEL: func.func private @thrown_while_locked
// CHECK:         obj.lock %box
// CHECK:         obj.unlock %box
func.func private @thrown_while_locked(%ok: i1) {
  %box = obj.alloc @Box
  obj.lock %box
  func.call @may_throw(%ok, %box) : (i1, !obj.ref) -> ()
  obj.unlock %box
  func.return
}

// A nested region goes if every path leaves it.
// CHECK-LABEL: func.func private @nested_and_caught
// CHECK:         obj.lock %shared
// CHECK-NOT:     obj.lock
// CHECK:         func.return
func.func private @nested_and_caught(%ok: i1, %shared: !obj.ref) {
  obj.lock %shared
  obj.lock %shared
  %e = obj.catch {
    func.call @may_throw(%ok, %shared) : (i1, !obj.ref) -> ()
    obj.exit
  }
  obj.unlock %shared
  obj.unlock %shared
  func.return
}

// A throw unlocks nothing, so here the caller would see the depth.
// CHECK-LABEL: func.func private @nested_and_left
// CHECK:         obj.lock %shared
// CHECK-NEXT:    obj.lock %shared
func.func private @nested_and_left(%ok: i1, %shared: !obj.ref) {
  obj.lock %shared
  obj.lock %shared
  func.call @may_throw(%ok, %shared) : (i1, !obj.ref) -> ()
  obj.unlock %shared
  obj.unlock %shared
  func.return
}

func.func @main(%ok: i1, %any: !obj.ref) -> !obj.ref {
  %e = obj.catch {
    func.call @private_monitor(%ok, %any) : (i1, !obj.ref) -> ()
    func.call @thrown_while_locked(%ok) : (i1) -> ()
    func.call @nested_and_caught(%ok, %any) : (i1, !obj.ref) -> ()
    func.call @nested_and_left(%ok, %any) : (i1, !obj.ref) -> ()
    obj.exit
  }
  func.return %e : !obj.ref
}
