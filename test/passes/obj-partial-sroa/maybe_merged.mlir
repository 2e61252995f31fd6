// Objects that meet null, a real object or an object of another class.
// RUN: xdsl-opt -p obj-partial-sroa,obj-verify,obj-simplify,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref
obj.class @Number {}
obj.class @Int extends @Number {
  obj.field @value : i64
  obj.method "kind" = @int_kind
  obj.method "get" = @int_get
}
obj.class @Float extends @Number {
  obj.field @value : f64
  obj.method "kind" = @float_kind
  obj.method "get" = @float_kind
}

func.func private @int_kind(%self: !obj.ref) -> i64 {
  %kind = arith.constant 1 : i64
  func.return %kind : i64
}

func.func private @float_kind(%self: !obj.ref) -> i64 {
  %kind = arith.constant 2 : i64
  func.return %kind : i64
}

func.func private @int_get(%self: !obj.ref) -> i64 {
  %value = obj.load %self[@Int::@value] : i64
  func.return %value : i64
}

// The null test is the tag, and it rules out the error of the load.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 0
// CHECK-LABEL: @optional(
// CHECK:       %[[TAG:.+]], %[[V:.+]] = scf.if %c -> (i1, i64)
// CHECK:       %none = arith.xori %[[TAG]], %true
// CHECK-NEXT:  %result = scf.if %none
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %[[V]]
func.func @optional(%c: i1, %x: i64, %y: i64) -> i64 {
  %nil = obj.null
  %p = scf.if %c -> (!obj.ref) {
    %some = obj.materialize @Box(%x : i64)
    scf.yield %some : !obj.ref
  } else {
    scf.yield %nil : !obj.ref
  }
  %none = obj.same %p, %nil
  %result = scf.if %none -> (i64) {
    scf.yield %y : i64
  } else {
    %v = obj.load %p[@Box::@v] : i64
    scf.yield %v : i64
  }
  func.return %result : i64
}

// Only the winner is built, if there is one.
// EXEC: (0, 3) allocates 0
// EXEC: (9, 3) allocates 1
// CHECK-LABEL: @best_so_far(
// CHECK:       %[[TAG:.+]], %[[V:.+]] = scf.for {{.*}} -> (i1, i64)
// CHECK-NOT:   obj.
// CHECK:       %winner = scf.if %[[TAG]]
// CHECK-NEXT:    obj.materialize @Box(%[[V]] :
func.func @best_so_far(%n: index, %limit: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %nil = obj.null
  %winner = scf.for %i = %c0 to %n step %c1 iter_args(%best = %nil) -> (!obj.ref) {
    %x = arith.index_cast %i : index to i64
    %candidate = obj.materialize @Box(%x : i64)
    %better = arith.cmpi slt, %x, %limit : i64
    %next = arith.select %better, %candidate, %best : !obj.ref
    scf.yield %next : !obj.ref
  }
  obj.store_global %winner, @kept : !obj.ref
  %found = obj.instance_of %winner, @Box
  obj.guard %found else {
    obj.exit %limit : i64
  }
  %v = obj.load %winner[@Box::@v] : i64
  func.return %v : i64
}

// The cached box is read from memory, and the fresh one is never made.
// EXEC: (0, 10, 20) allocates 1
// EXEC: (1, 10, 20) allocates 1
// CHECK-LABEL: @cached_or_fresh(
// CHECK:       ^miss:
// CHECK-NEXT:  cf.br ^join(%null, %true, %x
// CHECK-NEXT:  ^join(%p: !obj.ref, %[[TAG:.+]]: i1, %[[V:.+]]: i64):
// CHECK-NEXT:  %v = scf.if %[[TAG]]
// CHECK-NEXT:    scf.yield %[[V]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:    obj.load %p
func.func @cached_or_fresh(%c: i1, %x: i64, %y: i64) -> i64 {
  %cache = obj.materialize @Box(%y : i64)
  obj.store_global %cache, @kept : !obj.ref
  cf.cond_br %c, ^hit, ^miss
^hit:
  %cached = obj.load_global @kept : !obj.ref
  cf.br ^join(%cached : !obj.ref)
^miss:
  %fresh = obj.materialize @Box(%x : i64)
  cf.br ^join(%fresh : !obj.ref)
^join(%p: !obj.ref):
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// The tag answers a test that tells the classes apart. One that does not is a constant.
// EXEC: (0, 10, 2.5) allocates 0
// EXEC: (1, 10, 2.5) allocates 0
// CHECK-LABEL: @class_test(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       func.return %c, %true
func.func @class_test(%c: i1, %x: i64, %y: f64) -> (i1, i1) {
  %int = obj.materialize @Int(%x : i64)
  %float = obj.materialize @Float(%y : f64)
  %p = arith.select %c, %int, %float : !obj.ref
  %is_int = obj.instance_of %p, @Int
  %is_number = obj.instance_of %p, @Number
  func.return %is_int, %is_number : i1, i1
}

// The tag picks the method, and neither of these needs its receiver.
// EXEC: (0, 10, 2.5) allocates 0
// EXEC: (1, 10, 2.5) allocates 0
// CHECK-LABEL: @invoke(
// CHECK-NOT:   obj.materialize
// CHECK:       scf.if %c
// CHECK-NEXT:    func.call @int_kind(%null)
// CHECK:       } else {
// CHECK-NEXT:    func.call @float_kind(%null)
func.func @invoke(%c: i1, %x: i64, %y: f64) -> i64 {
  %int = obj.materialize @Int(%x : i64)
  %float = obj.materialize @Float(%y : f64)
  %p = arith.select %c, %int, %float : !obj.ref
  %kind = obj.invoke "kind"(%p) : (!obj.ref) -> i64
  func.return %kind : i64
}

// One of these does.
// EXEC: (0, 10, 2.5) allocates 0
// EXEC: (1, 10, 2.5) allocates 1
// CHECK-LABEL: @invoke_needs_its_receiver(
// CHECK:       scf.if %c
// CHECK-NEXT:    %int = obj.materialize @Int
// CHECK-NEXT:    func.call @int_get(%int)
// CHECK:       } else {
// CHECK-NEXT:    func.call @float_kind(%null)
func.func @invoke_needs_its_receiver(%c: i1, %x: i64, %y: f64) -> i64 {
  %int = obj.materialize @Int(%x : i64)
  %float = obj.materialize @Float(%y : f64)
  %p = arith.select %c, %int, %float : !obj.ref
  %value = obj.invoke "get"(%p) : (!obj.ref) -> i64
  func.return %value : i64
}

// A boxed number that changes its class on every trip.
// EXEC: (0, 10) allocates 0
// EXEC: (5, 10) allocates 0
// EXEC: (6, 10) allocates 0
// CHECK-LABEL: @changes_class(
// CHECK:       scf.for {{.*}} -> (i1, i64, f64)
// CHECK-NOT:   obj.materialize
// CHECK:       func.return
func.func @changes_class(%n: index, %x: i64) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.materialize @Int(%x : i64)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%p = %first) -> (!obj.ref) {
    %is_int = obj.instance_of %p, @Int
    %next = scf.if %is_int -> (!obj.ref) {
      %a = obj.load %p[@Int::@value] : i64
      %real = arith.sitofp %a : i64 to f64
      %float = obj.materialize @Float(%real : f64)
      scf.yield %float : !obj.ref
    } else {
      %b = obj.load %p[@Float::@value] : f64
      %whole = arith.fptosi %b : f64 to i64
      %sum = arith.addi %whole, %x : i64
      printf.print_format "{}\n", %sum : i64
      %int = obj.materialize @Int(%sum : i64)
      scf.yield %int : !obj.ref
    }
    scf.yield %next : !obj.ref
  }
  %kind = obj.invoke "kind"(%last) : (!obj.ref) -> i64
  func.return %kind : i64
}

// Both references draw on the same slots, so it takes both tags to find one empty.
// EXEC: (200) allocates 0
// CHECK-LABEL: @lowest_and_highest(
// CHECK-NOT:   {{obj.alloc|obj.materialize}}
// CHECK:       func.return
func.func @lowest_and_highest(%n: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %c37 = arith.constant 37 : i64
  %c101 = arith.constant 101 : i64
  %nil = obj.null
  %min, %max = scf.for %i = %c0 to %n step %c1 iter_args(%a = %nil, %b = %nil) -> (!obj.ref, !obj.ref) : i64 {
    %m = arith.muli %i, %c37 : i64
    %v = arith.remsi %m, %c101 : i64
    %new = obj.materialize @Box(%v : i64)
    %first = obj.same %a, %nil
    %lo, %hi = scf.if %first -> (!obj.ref, !obj.ref) {
      scf.yield %new, %new : !obj.ref, !obj.ref
    } else {
      scf.yield %a, %b : !obj.ref, !obj.ref
    }
    %l = obj.load %lo[@Box::@v] : i64
    %less = arith.cmpi slt, %v, %l : i64
    %lo2 = arith.select %less, %new, %lo : !obj.ref
    %h = obj.load %hi[@Box::@v] : i64
    %more = arith.cmpi sgt, %v, %h : i64
    %hi2 = arith.select %more, %new, %hi : !obj.ref
    scf.yield %lo2, %hi2 : !obj.ref, !obj.ref
  }
  %x = obj.load %min[@Box::@v] : i64
  %y = obj.load %max[@Box::@v] : i64
  %r = arith.subi %y, %x : i64
  func.return %r : i64
}
