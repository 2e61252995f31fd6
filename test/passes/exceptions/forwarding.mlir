// RUN: xdsl-opt -p obj-forward,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }

func.func private @may_throw(%ok: i1, %e: !obj.ref) {
  obj.guard %ok else { obj.throw %e }
  func.return
}

// Whether or not the call throws, the second store follows.
// CHECK-LABEL: func.func private @overwritten_either_way
// CHECK-NOT:     obj.store %x
// CHECK:         obj.store %y
func.func private @overwritten_either_way(%ok: i1, %e: !obj.ref, %x: i64, %y: i64) -> !obj.ref {
  %box = obj.alloc @Box
  obj.store %x, %box[@Box::@v] : i64
  %caught = obj.catch {
    func.call @may_throw(%ok, %e) : (i1, !obj.ref) -> ()
    obj.exit
  }
  obj.store %y, %box[@Box::@v] : i64
  func.return %box : !obj.ref
}

// Here a throw skips it.
// CHECK-LABEL: func.func private @overwritten_unless_thrown
// CHECK:         obj.store %x
// CHECK:         obj.store %y
func.func private @overwritten_unless_thrown(%ok: i1, %e: !obj.ref, %x: i64, %y: i64) -> !obj.ref {
  %box = obj.alloc @Box
  obj.store %x, %box[@Box::@v] : i64
  %caught = obj.catch {
    func.call @may_throw(%ok, %e) : (i1, !obj.ref) -> ()
    obj.store %y, %box[@Box::@v] : i64
    obj.exit
  }
  func.return %box : !obj.ref
}
