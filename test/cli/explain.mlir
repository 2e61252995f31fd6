// RUN: xdsl-escape explain - -p obj-partial-sroa,obj-simplify < %s | filecheck %s
// Lowering moves nothing.
// RUN: xdsl-escape explain - -p obj-partial-sroa,obj-simplify,convert-obj-to-llvm < %s | filecheck %s

obj.class @Box {
  obj.field @v : !obj.ref
}
obj.global @last : !obj.ref
func.func private @unknown(!obj.ref)

func.func @merged(%c: i1, %ok: i1) {
  %p = scf.if %c -> (!obj.ref) {
    %a = obj.alloc @Box
    scf.yield %a : !obj.ref
  } else {
    %b = obj.alloc @Box
    scf.yield %b : !obj.ref
  }
  %local = obj.alloc @Box
  obj.lock %local
  obj.guard %ok else {
    func.call @unknown(%p) : (!obj.ref) -> ()
    obj.exit
  }
  obj.unlock %local
  func.return
}

// A cycle on the way up, and another on the way down.
func.func private @make(%c: i1) -> !obj.ref {
  %r = scf.if %c -> (!obj.ref) {
    %again = func.call @make(%c) : (i1) -> !obj.ref
    scf.yield %again : !obj.ref
  } else {
    %made = obj.alloc @Box
    scf.yield %made : !obj.ref
  }
  func.return %r : !obj.ref
}
func.func private @ping(%p: !obj.ref, %c: i1) {
  func.call @pong(%p, %c) : (!obj.ref, i1) -> ()
  func.return
}
func.func private @pong(%p: !obj.ref, %c: i1) {
  scf.if %c {
    func.call @ping(%p, %c) : (!obj.ref, i1) -> ()
  }
  obj.store_global %p, @last : !obj.ref
  func.return
}
func.func @cycle(%c: i1) {
  %p = func.call @make(%c) : (i1) -> !obj.ref
  %outer = obj.alloc @Box
  obj.store %p, %outer[@Box::@v] : !obj.ref
  obj.store %outer, %p[@Box::@v] : !obj.ref
  func.call @ping(%outer, %c) : (!obj.ref, i1) -> ()
  func.return
}

func.func @limits(%n: index) -> (i64, i64, i64) {
  %large = memref.alloc() : memref<65xi64>
  %sized = obj.alloc_array %n : i64
  %indexed = memref.alloca() : memref<2xi64>
  %unused = memref.alloc(%n) : memref<?xi64>
  %x = memref.load %large[%n] : memref<65xi64>
  %y = obj.load_element %sized[%n] : i64
  %z = memref.load %indexed[%n] : memref<2xi64>
  func.return %x, %y, %z : i64, i64, i64
}

func.func @list(%from: index, %n: index) -> !obj.ref {
  %null = obj.null
  %head = scf.for %i = %from to %n step %n iter_args(%tail = %null) -> (!obj.ref) {
    %node = obj.materialize @Box(%tail : !obj.ref)
    scf.yield %node : !obj.ref
  }
  func.return %head : !obj.ref
}

// CHECK:      <stdin>:13:5: %a = obj.alloc @Box in @merged: allocated only where needed
// CHECK-NEXT:   allocated on the heap at <stdin>:22:5 in @merged
// CHECK-NEXT:     obj-partial-sroa: built for func.call
// CHECK-NEXT:       - <stdin>:22:5: passed to @unknown, which is unknown code
// CHECK-NEXT: <stdin>:16:5: %b = obj.alloc @Box in @merged: allocated only where needed
// CHECK-NEXT:   allocated on the heap at <stdin>:22:5 in @merged
// CHECK-NEXT:     obj-partial-sroa: built for func.call
// CHECK-NEXT:       - <stdin>:22:5: passed to @unknown, which is unknown code
// CHECK-NEXT: <stdin>:19:3: %local = obj.alloc @Box in @merged: replaced
// CHECK-NEXT:   obj-partial-sroa: replaced by SSA values
// CHECK-NEXT:   lock at <stdin>:20:3: elided
// CHECK-NEXT: <stdin>:35:5: %made = obj.alloc @Box in @make: kept on the heap
// CHECK-NEXT:   obj-partial-sroa: not replaced: it escapes on every path
// CHECK-NEXT:     - <stdin>:38:3: returned
// CHECK-NEXT:       <stdin>:52:3: received by @cycle
// CHECK-NEXT:       <stdin>:54:3: stored in @Box::@v of %outer
// CHECK-NEXT:       <stdin>:56:3: passed to @ping
// CHECK-NEXT:         <stdin>:41:3: passed to @pong
// CHECK-NEXT:           <stdin>:48:3: stored in the global @last
// CHECK-NEXT: <stdin>:53:3: %outer = obj.alloc @Box in @cycle: kept on the heap
// CHECK-NEXT:   obj-partial-sroa: not replaced: it escapes on every path
// CHECK-NEXT:     - <stdin>:55:3: stored in @Box::@v of %p
// CHECK-NEXT:       <stdin>:52:3: returned by @make
// CHECK-NEXT:         <stdin>:38:3: returned
// CHECK-NEXT:       <stdin>:54:3: stored in @Box::@v of %outer
// CHECK-NEXT:       <stdin>:56:3: passed to @ping
// CHECK-NEXT:         <stdin>:41:3: passed to @pong
// CHECK-NEXT:           <stdin>:48:3: stored in the global @last
// CHECK-NEXT: <stdin>:61:3: %large = memref.alloc : memref<65xi64> in @limits: kept on the heap
// CHECK-NEXT:   obj-partial-sroa: not replaced: it has 65 cells, over the limit (max-cells=64)
// CHECK-NEXT:   escape analysis: it stays in its function
// CHECK-NEXT: <stdin>:62:3: %sized = obj.alloc_array : i64 in @limits: kept on the heap
// CHECK-NEXT:   obj-partial-sroa: not replaced: its size is known only at run time
// CHECK-NEXT:   escape analysis: it stays in its function
// CHECK-NEXT: <stdin>:63:3: %indexed = memref.alloca : memref<2xi64> in @limits: kept on the stack
// CHECK-NEXT:   obj-partial-sroa: not replaced: it is needed in memory, and a stack or zone allocation cannot move
// CHECK-NEXT:     - <stdin>:67:3: indexed at run time
// CHECK-NEXT: <stdin>:64:3: %unused = memref.alloc : memref<?xi64> in @limits: dead
// CHECK-NEXT:   obj-simplify: nothing uses it any more, or it cannot run
// CHECK-NEXT: <stdin>:74:5: %node = obj.materialize @Box in @list: kept on the heap
// CHECK-NEXT:   obj-partial-sroa: not replaced: it is needed in memory on every path
// CHECK-NEXT:     - <stdin>:75:5: it meets other references here, and a loop may keep any number of these objects alive
// CHECK-NEXT: <stdin>:21:3: obj.guard in @merged: its exit rebuilds
// CHECK-NEXT:   <stdin>:13:5: %a = obj.alloc @Box
// CHECK-NEXT:   <stdin>:16:5: %b = obj.alloc @Box

// REQUIRES: xdsl-0.68
