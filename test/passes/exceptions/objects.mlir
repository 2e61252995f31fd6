// REQUIRES: xdsl-0.68
// RUN: xdsl-opt -p obj-optimize,obj-verify %s | filecheck %s
// RUN: xdsl-escape check %s --verdicts --arg 20 | filecheck %s --check-prefix RUNS

// RUNS: interpreter: same results, output and objects, and every verdict holds
// RUNS: native code: same results, output and objects

obj.class @Error {
  obj.field @code : i64
  obj.field @about : !obj.ref
}
obj.class @Box { obj.field @v : i64 }
obj.class @Cell { obj.field @next : !obj.ref }
obj.global @kept : !obj.ref

func.func private @is_fine(%x: i64) -> i1 attributes {no_inline} {
  %c3 = arith.constant 3 : i64
  %rest = arith.andi %x, %c3 : i64
  %ok = arith.cmpi ne, %rest, %c3 : i64
  func.return %ok : i1
}

// Too large to be inlined for its size alone.
func.func private @vet(%x: i64, %about: !obj.ref) -> i64 {
  %ok = func.call @is_fine(%x) : (i64) -> i1
  obj.guard %ok else {
    %e = obj.materialize @Error(%x, %about : i64, !obj.ref)
    obj.throw %e
  }
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %r = scf.for %i = %c0 to %x step %c1 iter_args(%a = %x) -> (i64) : i64 {
    %0 = arith.muli %a, %a : i64
    %1 = arith.addi %0, %i : i64
    %2 = arith.muli %1, %a : i64
    %3 = arith.addi %2, %i : i64
    %4 = arith.muli %3, %a : i64
    %5 = arith.addi %4, %i : i64
    %6 = arith.muli %5, %a : i64
    %7 = arith.addi %6, %i : i64
    %8 = arith.muli %7, %a : i64
    %9 = arith.addi %8, %i : i64
    %10 = arith.muli %9, %a : i64
    %11 = arith.addi %10, %i : i64
    %12 = arith.muli %11, %a : i64
    %13 = arith.addi %12, %i : i64
    %14 = arith.muli %13, %a : i64
    %15 = arith.addi %14, %i : i64
    %16 = arith.muli %15, %a : i64
    %17 = arith.addi %16, %i : i64
    scf.yield %17 : i64
  }
  func.return %r : i64
}

// A throw is no escape: the callee is inlined for its exception, and that and what it holds go.
// CHECK-LABEL: func.func @caught_in_a_loop
// CHECK-NOT:     {{obj.alloc|obj.materialize|@vet}}
// CHECK:         func.return
func.func @caught_in_a_loop(%n: i64) -> i64 attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %r, %e = obj.catch -> i64 {
      %v = func.call @vet(%i, %null) : (i64, !obj.ref) -> i64
      obj.exit %v : i64
    }
    %fine = obj.same %e, %null
    %more = scf.if %fine -> (i64) { scf.yield %r : i64 } else {
      %code = obj.load %e[@Error::@code] : i64
      scf.yield %code : i64
    }
    %next = arith.addi %sum, %more : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}

// Here the exception only passes through, so inlining would gain nothing.
// CHECK-LABEL: func.func private @passes_through
// CHECK:         func.call @vet
func.func private @passes_through(%n: i64) attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  scf.for %i = %c0 to %n step %c1 : i64 {
    %v = func.call @vet(%i, %null) : (i64, !obj.ref) -> i64
    %w = func.call @vet(%n, %null) : (i64, !obj.ref) -> i64
  }
  func.return
}

func.func private @may_throw(%x: i64) attributes {no_inline} {
  %ok = func.call @is_fine(%x) : (i64) -> i1
  obj.guard %ok else {
    %e = obj.alloc @Error
    obj.throw %e
  }
  func.return
}

// A handler that reads an object does not make it real.
// CHECK-LABEL: func.func @handler_reads
// CHECK-NOT:     @Box
// CHECK:         func.return
func.func @handler_reads(%x: i64) -> i64 attributes {no_inline} {
  %box = obj.alloc @Box
  %e = obj.catch {
    obj.store %x, %box[@Box::@v] : i64
    func.call @may_throw(%x) : (i64) -> ()
    %twice = arith.addi %x, %x : i64
    obj.store %twice, %box[@Box::@v] : i64
    obj.exit
  }
  %v = obj.load %box[@Box::@v] : i64
  func.return %v : i64
}

// One that publishes it does, on its own path.
// CHECK-LABEL: func.func @handler_publishes
// CHECK-NOT:     @Box
// CHECK:         obj.guard
// CHECK-NEXT:      obj.materialize @Box(%x : i64)
func.func @handler_publishes(%x: i64) attributes {no_inline} {
  %null = obj.null
  %box = obj.materialize @Box(%x : i64)
  %e = obj.catch {
    func.call @may_throw(%x) : (i64) -> ()
    obj.exit
  }
  %fine = obj.same %e, %null
  obj.guard %fine else {
    obj.store_global %box, @kept : !obj.ref
    obj.exit
  }
  func.return
}

// A flattened field is written back when the callee throws, as when it returns.
// CHECK-LABEL: func.func private @writes(%box_v: i64, %x: i64)
// CHECK-SAME:    -> (!obj.ref, i64)
// CHECK:           obj.exit %thrown, %x : !obj.ref, i64
// CHECK:         func.return %null, %twice : !obj.ref, i64
func.func private @writes(%box: !obj.ref, %x: i64) attributes {no_inline} {
  obj.store %x, %box[@Box::@v] : i64
  func.call @may_throw(%x) : (i64) -> ()
  %twice = arith.addi %x, %x : i64
  obj.store %twice, %box[@Box::@v] : i64
  func.return
}

// An argument that is thrown keeps its identity, so it is not flattened.
// CHECK-LABEL: func.func private @throws_it(%box: !obj.ref, %x: i64)
func.func private @throws_it(%box: !obj.ref, %x: i64) attributes {no_inline} {
  %ok = func.call @is_fine(%x) : (i64) -> i1
  obj.guard %ok else { obj.throw %box }
  obj.store %x, %box[@Box::@v] : i64
  func.return
}

// A result is returned as its fields, and the exception beside them stays whole.
// CHECK-LABEL: func.func private @boxes(%x: i64) -> (i1, i64, !obj.ref)
// CHECK-NOT:     @Box
// CHECK:         func.return
func.func private @boxes(%x: i64) -> !obj.ref attributes {no_inline} {
  func.call @may_throw(%x) : (i64) -> ()
  %box = obj.materialize @Box(%x : i64)
  func.return %box : !obj.ref
}

// CHECK-LABEL: func.func private @across_calls
// CHECK:         func.call @writes(%c0, %x)
// CHECK:         func.call @throws_it(%two, %x)
// CHECK:         func.call @boxes(%y)
func.func private @across_calls(%x: i64) -> i64 attributes {no_inline} {
  %c1 = arith.constant 1 : i64
  %one = obj.alloc @Box
  %two = obj.alloc @Box
  %first = obj.catch {
    func.call @writes(%one, %x) : (!obj.ref, i64) -> ()
    obj.exit
  }
  %second = obj.catch {
    func.call @throws_it(%two, %x) : (!obj.ref, i64) -> ()
    obj.exit
  }
  %same = obj.same %second, %two
  %v = obj.load %one[@Box::@v] : i64
  printf.print_format "{} {}\n", %v : i64, %same : i1
  %y = arith.addi %x, %c1 : i64
  %box = func.call @boxes(%y) : (i64) -> !obj.ref
  %w = obj.load %box[@Box::@v] : i64
  func.return %w : i64
}

func.func private @list(%n: i64) -> !obj.ref attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %null = obj.null
  %head = scf.for %i = %c0 to %n step %c1 iter_args(%rest = %null) -> (!obj.ref) : i64 {
    %cell = obj.materialize @Cell(%rest : !obj.ref)
    scf.yield %cell : !obj.ref
  }
  func.call @may_throw(%n) : (i64) -> ()
  func.return %head : !obj.ref
}

// A zone closes on the way out with an exception, which is not in it.
// CHECK-LABEL: func.func private @closes_its_zone
// CHECK:         %[[ZONE:.*]] = obj.zone_open
// CHECK:         func.call @list(%n, %[[ZONE]])
// CHECK:         obj.guard
// CHECK-NEXT:      obj.zone_close %[[ZONE]]
// CHECK-NEXT:      obj.exit
// CHECK-NOT:     obj.zone_release
// CHECK:         func.return
func.func private @closes_its_zone(%n: i64) -> i1 attributes {no_inline} {
  %head = func.call @list(%n) : (i64) -> !obj.ref
  %c2 = arith.constant 2 : i64
  %m = arith.addi %n, %c2 : i64
  func.call @may_throw(%m) : (i64) -> ()
  %is = obj.instance_of %head, @Cell
  func.return %is : i1
}

// An exception that holds the structure takes it out of the zone first.
// CHECK-LABEL: func.func private @releases_its_zone
// CHECK:         obj.materialize @Error
// CHECK-NEXT:    obj.zone_release
func.func private @releases_its_zone(%n: i64) -> i1 attributes {no_inline} {
  %head = func.call @list(%n) : (i64) -> !obj.ref
  %c1 = arith.constant 1 : i64
  %m = arith.addi %n, %c1 : i64
  %ok = func.call @is_fine(%m) : (i64) -> i1
  obj.guard %ok else {
    %e = obj.materialize @Error(%n, %head : i64, !obj.ref)
    obj.throw %e
  }
  %is = obj.instance_of %head, @Cell
  func.return %is : i1
}

// CHECK-LABEL: func.func @main
func.func @main(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  scf.for %i = %c0 to %n step %c1 : i64 {
    %a = func.call @handler_reads(%i) : (i64) -> i64
    func.call @handler_publishes(%i) : (i64) -> ()
    %e0 = obj.catch {
      func.call @passes_through(%i) : (i64) -> ()
      obj.exit
    }
    %b, %e1 = obj.catch -> i64 {
      %v = func.call @across_calls(%i) : (i64) -> i64
      obj.exit %v : i64
    }
    %c, %e2 = obj.catch -> i1 {
      %v = func.call @closes_its_zone(%i) : (i64) -> i1
      obj.exit %v : i1
    }
    %d, %e3 = obj.catch -> i1 {
      %v = func.call @releases_its_zone(%i) : (i64) -> i1
      obj.exit %v : i1
    }
    obj.store_global %e3, @kept : !obj.ref
    printf.print_format "{} {} {} {}\n", %a : i64, %b : i64, %c : i1, %d : i1
  }
  %total = func.call @caught_in_a_loop(%n) : (i64) -> i64
  func.return %total : i64
}
