// RUN: xdsl-opt -p obj-elide-locks,obj-verify %s | filecheck %s

obj.class @Box {}

// A path that must fail never returns with the lock.
// CHECK-LABEL: func.func private @fails_while_locked(
// CHECK-NOT:     lock
// CHECK:         func.return
func.func private @fails_while_locked(%box: !obj.ref, %ok: i1) {
  %false = arith.constant false
  obj.lock %box
  obj.guard %ok else {
    cf.assert %false, "stop"
    obj.exit
  }
  obj.unlock %box
  func.return
}

// CHECK-LABEL: func.func private @returns_while_locked(
// CHECK:         obj.lock
func.func private @returns_while_locked(%box: !obj.ref, %ok: i1) {
  obj.lock %box
  obj.guard %ok else {
    obj.exit
  }
  obj.unlock %box
  func.return
}

func.func @main(%ok: i1) {
  %one = obj.alloc @Box
  func.call @fails_while_locked(%one, %ok) : (!obj.ref, i1) -> ()
  %other = obj.alloc @Box
  func.call @returns_while_locked(%other, %ok) : (!obj.ref, i1) -> ()
  func.return
}
