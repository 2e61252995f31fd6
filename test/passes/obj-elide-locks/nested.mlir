// RUN: xdsl-opt --split-input-file -p obj-elide-locks,obj-verify %s | filecheck %s

func.func private @external(!obj.ref)

// CHECK-LABEL: @twice(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  func.call @external
// CHECK-NEXT:  obj.unlock %p
// CHECK-NEXT:  func.return
func.func @twice(%p: !obj.ref) {
  obj.lock %p
  obj.lock %p
  func.call @external(%p) : (!obj.ref) -> ()
  obj.unlock %p
  obj.unlock %p
  func.return
}

// CHECK-LABEL: @perhaps_another_object(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  obj.lock %q
func.func @perhaps_another_object(%p: !obj.ref, %q: !obj.ref) {
  obj.lock %p
  obj.lock %q
  obj.unlock %q
  obj.unlock %p
  func.return
}

// CHECK-LABEL: @two_ways_out(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  cf.cond_br
// CHECK-NOT:   lock
// CHECK:       ^end:
// CHECK-NEXT:  obj.unlock %p
func.func @two_ways_out(%p: !obj.ref, %c: i1) {
  obj.lock %p
  obj.lock %p
  cf.cond_br %c, ^left, ^right
^left:
  obj.unlock %p
  cf.br ^end
^right:
  obj.unlock %p
  cf.br ^end
^end:
  obj.unlock %p
  func.return
}

// The exit leaves it held twice, which the caller can tell.
// CHECK-LABEL: @left_held(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  obj.lock %p
func.func @left_held(%p: !obj.ref, %ok: i1) {
  obj.lock %p
  obj.lock %p
  obj.guard %ok else {
    obj.exit
  }
  obj.unlock %p
  obj.unlock %p
  func.return
}

// CHECK-LABEL: @synchronized(
// CHECK-NEXT:  obj.lock %p
// CHECK:       @synchronized.unlocked(
// CHECK-NEXT:  obj.check %p
// CHECK-NEXT:  "test.op"
// CHECK-NEXT:  func.return
func.func @synchronized(%p: !obj.ref) {
  obj.lock %p
  "test.op"(%p) : (!obj.ref) -> ()
  obj.unlock %p
  func.return
}

// CHECK-LABEL: @through_a_call(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  func.call @synchronized.unlocked(%p)
// CHECK-NEXT:  obj.unlock %p
// CHECK-NEXT:  func.call @synchronized(%p)
func.func @through_a_call(%p: !obj.ref) {
  obj.lock %p
  func.call @synchronized(%p) : (!obj.ref) -> ()
  obj.unlock %p
  func.call @synchronized(%p) : (!obj.ref) -> ()
  func.return
}

// -----

// If %q is %p, only the inner lock keeps other threads out during the pause.
// CHECK-LABEL: @released_under_another_name(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  obj.lock %p
func.func @released_under_another_name(%p: !obj.ref, %q: !obj.ref) {
  obj.lock %p
  obj.lock %p
  obj.unlock %q
  obj.lock %q
  obj.unlock %p
  obj.unlock %p
  func.return
}

// Unknown code may call the function above.
// CHECK-LABEL: @released_by_a_callback(
// CHECK-NEXT:  obj.lock %p
// CHECK-NEXT:  obj.lock %p
func.func @released_by_a_callback(%p: !obj.ref) {
  obj.lock %p
  obj.lock %p
  "test.op"(%p) : (!obj.ref) -> ()
  obj.unlock %p
  obj.unlock %p
  func.return
}
