// RUN: xdsl-opt -p obj-elide-locks,obj-verify %s | filecheck %s
// RUN: xdsl-opt -p 'obj-elide-locks{max-growth=0},obj-verify' %s | filecheck %s --check-prefix=FRUGAL

// FRUGAL-NOT:  unlocked
// FRUGAL:      @acquire(
// FRUGAL-NEXT: obj.lock
// FRUGAL-NOT:  unlocked

obj.class @Box {
  obj.field @next : !obj.ref
  obj.method "touch" = @touch
}
obj.global @kept : !obj.ref

// CHECK-LABEL: func.func private @touch(
// CHECK-NEXT:  obj.lock
// CHECK:       func.func private @touch.unlocked(
// CHECK-NEXT:  obj.check %p
// CHECK-NEXT:  func.return
func.func private @touch(%p: !obj.ref) {
  obj.lock %p
  obj.unlock %p
  func.return
}

// EXEC: (1) allocates 2, locks 1
// CHECK-LABEL: @callers_differ(
// CHECK:       func.call @touch.unlocked(%mine)
// CHECK-NEXT:  func.call @touch.unlocked(%mine)
// CHECK-NEXT:  func.call @touch(%shared)
func.func @callers_differ(%n: i64) {
  %mine = obj.alloc @Box
  %shared = obj.alloc @Box
  obj.store_global %shared, @kept : !obj.ref
  func.call @touch(%mine) : (!obj.ref) -> ()
  obj.invoke "touch"(%mine) : (!obj.ref) -> ()
  func.call @touch(%shared) : (!obj.ref) -> ()
  func.return
}

// All its callers agree, so the copy takes its name.
// CHECK-LABEL: func.func private @touch_next(
// CHECK-NEXT:  obj.load
// CHECK-NEXT:  func.call @touch.unlocked
func.func private @touch_next(%p: !obj.ref) {
  %next = obj.load %p[@Box::@next] : !obj.ref
  func.call @touch(%next) : (!obj.ref) -> ()
  func.return
}

// EXEC: (1) allocates 2, locks 0
func.func @contents(%n: i64) {
  %inner = obj.alloc @Box
  %outer = obj.materialize @Box(%inner : !obj.ref)
  func.call @touch_next(%outer) : (!obj.ref) -> ()
  func.return
}

func.func private @publish_and_touch(%published: !obj.ref, %touched: !obj.ref) {
  obj.store_global %published, @kept : !obj.ref
  func.call @touch(%touched) : (!obj.ref) -> ()
  func.return
}

// EXEC: (1) allocates 2, locks 0
func.func @two_objects(%n: i64) {
  %p = obj.alloc @Box
  %q = obj.alloc @Box
  func.call @publish_and_touch(%p, %q) : (!obj.ref, !obj.ref) -> ()
  func.return
}

// EXEC: (1) allocates 1, locks 1
func.func @one_object_twice(%n: i64) {
  %p = obj.alloc @Box
  func.call @publish_and_touch(%p, %p) : (!obj.ref, !obj.ref) -> ()
  func.return
}

func.func private @acquire(%p: !obj.ref) {
  obj.lock %p
  func.return
}

func.func private @release(%p: !obj.ref) {
  obj.unlock %p
  func.return
}

// KNOWN MISS: a lock goes only where it pairs up within one function.
// EXEC: (1) allocates 1, locks 1
func.func @split_between_callees(%n: i64) {
  %p = obj.alloc @Box
  func.call @acquire(%p) : (!obj.ref) -> ()
  func.call @release(%p) : (!obj.ref) -> ()
  func.return
}

// EXEC: (1) allocates 1, locks 1
func.func @split_round_an_escape(%n: i64) {
  %p = obj.alloc @Box
  func.call @acquire(%p) : (!obj.ref) -> ()
  obj.store_global %p, @kept : !obj.ref
  func.call @release(%p) : (!obj.ref) -> ()
  func.return
}

func.func private @make_held() -> !obj.ref {
  %p = obj.alloc @Box
  obj.lock %p
  func.return %p : !obj.ref
}

// KNOWN MISS: the callee returns with the lock held.
// EXEC: (1) allocates 1, locks 1
func.func @made_held(%n: i64) {
  %p = func.call @make_held() : () -> !obj.ref
  obj.unlock %p
  func.return
}

func.func private @descend(%p: !obj.ref, %n: i64) {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %more = arith.cmpi sgt, %n, %c0 : i64
  obj.lock %p
  scf.if %more {
    %less = arith.subi %n, %c1 : i64
    func.call @descend(%p, %less) : (!obj.ref, i64) -> ()
  }
  obj.unlock %p
  func.return
}

// Only the outermost call takes the lock.
// EXEC: (5) allocates 1, locks 1
func.func @recursion_on_a_shared_one(%n: i64) {
  %p = obj.alloc @Box
  obj.store_global %p, @kept : !obj.ref
  func.call @descend(%p, %n) : (!obj.ref, i64) -> ()
  func.return
}
