// RUN: xdsl-opt -p obj-simplify,obj-verify %s | filecheck %s

obj.class @Error {}

// CHECK-LABEL: func.func @past_a_guard
// CHECK-NOT:     obj.scope
// CHECK:         obj.guard %ok else {
// CHECK-NEXT:      %new = obj.alloc @Error
// CHECK-NEXT:      obj.exit %new
// CHECK-NEXT:    }
// CHECK-NEXT:    "test.op"(%x)
func.func @past_a_guard(%ok: i1, %x: i64) -> !obj.ref {
  %null = obj.null
  %v, %e = obj.catch -> i64 {
    obj.guard %ok else {
      %new = obj.alloc @Error
      obj.throw %new
    }
    obj.exit %x : i64
  }
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  "test.op"(%v) : (i64) -> ()
  func.return %null : !obj.ref
}

// What this exit gives may be null, and then the guard lets it by.
// CHECK-LABEL: func.func @may_be_null
// CHECK:         obj.scope
// CHECK:         obj.same %e, %null
func.func @may_be_null(%ok: i1, %any: !obj.ref) -> !obj.ref {
  %null = obj.null
  %e = obj.scope -> !obj.ref {
    obj.guard %ok else { obj.exit %any : !obj.ref }
    obj.exit %null : !obj.ref
  }
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  "test.op"() : () -> ()
  func.return %null : !obj.ref
}

// A threaded path would skip the op that comes before the test.
// CHECK-LABEL: func.func @work_before_the_test
// CHECK:         obj.scope
// CHECK:         "test.op"
// CHECK-NEXT:    obj.same %e, %null
func.func @work_before_the_test(%ok: i1) -> !obj.ref {
  %null = obj.null
  %e = obj.catch {
    obj.guard %ok else {
      %new = obj.alloc @Error
      obj.throw %new
    }
    obj.exit
  }
  "test.op"() : () -> ()
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  func.return %null : !obj.ref
}

// The scope must stay for the second guard, and no exit can get past it.
// CHECK-LABEL: func.func @another_side_exit
// CHECK:         obj.scope
// CHECK:         obj.same %e, %null
func.func @another_side_exit(%ok: i1, %more: i1) -> !obj.ref {
  %null = obj.null
  %e = obj.catch {
    obj.guard %ok else {
      %new = obj.alloc @Error
      obj.throw %new
    }
    obj.guard %more else { obj.exit }
    "test.op"() : () -> ()
    obj.exit
  }
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  func.return %null : !obj.ref
}

// The handler then sees the very object, so its class test folds too.
// CHECK-LABEL: func.func @past_a_branch
// CHECK-NOT:     obj.same
// CHECK-NOT:     obj.instance_of
// CHECK:         %is = arith.constant true
// CHECK-NOT:     obj.same
// CHECK:         func.return %x
func.func @past_a_branch(%ok: i1, %x: i64) -> i64 {
  %null = obj.null
  %v, %e = obj.catch -> i64 {
    obj.guard %ok else {
      %new = obj.alloc @Error
      obj.throw %new
    }
    obj.exit %x : i64
  }
  %fine = obj.same %e, %null
  cf.cond_br %fine, ^next, ^handler
^handler:
  %is = obj.instance_of %e, @Error
  "test.op"(%is) : (i1) -> ()
  func.return %v : i64
^next:
  func.return %v : i64
}

// An inlined tail call only hands its results on, so the throw goes past that too.
// CHECK-LABEL: func.func @past_a_relay
// CHECK-NOT:     obj.same
// CHECK:         obj.exit %new
// CHECK-NOT:     obj.same
// CHECK:         "test.op"
func.func @past_a_relay(%ok: i1, %skip: i1) -> !obj.ref {
  %null = obj.null
  %e = obj.scope -> !obj.ref {
    cf.cond_br %skip, ^done, ^call
  ^done:
    obj.exit %null : !obj.ref
  ^call:
    %inner = obj.scope -> !obj.ref {
      obj.guard %ok else {
        %new = obj.alloc @Error
        obj.exit %new : !obj.ref
      }
      obj.exit %null : !obj.ref
    }
    obj.exit %inner : !obj.ref
  }
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  "test.op"() : () -> ()
  func.return %null : !obj.ref
}

// This one does some work first.
// CHECK-LABEL: func.func @no_relay
// CHECK:         cf.br ^inner(%new
// CHECK:         obj.same %e, %null
func.func @no_relay(%ok: i1, %skip: i1) -> !obj.ref {
  %null = obj.null
  cf.cond_br %skip, ^test(%null : !obj.ref), ^call
^call:
  cf.cond_br %ok, ^inner(%null : !obj.ref), ^throw
^throw:
  obj.cold
  %new = obj.alloc @Error
  cf.br ^inner(%new : !obj.ref)
^inner(%inner: !obj.ref):
  "test.op"() : () -> ()
  cf.br ^test(%inner : !obj.ref)
^test(%e: !obj.ref):
  %fine = obj.same %e, %null
  obj.guard %fine else { obj.exit %e : !obj.ref }
  "test.op"() : () -> ()
  func.return %null : !obj.ref
}

// KNOWN MISS: %v is used where the two arms meet again, which would need a parameter of its own.
// CHECK-LABEL: func.func @used_past_both_arms
// CHECK:         obj.same %e, %null
func.func @used_past_both_arms(%ok: i1, %x: i64) -> i64 {
  %null = obj.null
  %v, %e = obj.catch -> i64 {
    obj.guard %ok else {
      %new = obj.alloc @Error
      obj.throw %new
    }
    obj.exit %x : i64
  }
  %fine = obj.same %e, %null
  cf.cond_br %fine, ^next, ^handler
^handler:
  "test.op"() : () -> ()
  cf.br ^next
^next:
  func.return %v : i64
}
