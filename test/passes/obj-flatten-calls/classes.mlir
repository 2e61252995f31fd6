// RUN: xdsl-opt -p obj-flatten-calls,obj-verify,obj-elide-locks,obj-partial-sroa,obj-verify %s | filecheck %s

obj.class @Quiet {
  obj.field @v : i64
  obj.method "get" = @quiet_get
  obj.method "size" = @quiet_get
}
obj.class @Loud extends @Quiet {
  obj.method "get" = @loud_get
  obj.method "size" = @locked_get
}
obj.global @last : !obj.ref

func.func private @quiet_get(%self: !obj.ref) -> i64 {
  %v = obj.load %self[@Quiet::@v] : i64
  func.return %v : i64
}

func.func private @loud_get(%self: !obj.ref) -> i64 {
  obj.store_global %self, @last : !obj.ref
  %v = arith.constant 100 : i64
  func.return %v : i64
}

func.func private @locked_get(%self: !obj.ref) -> i64 {
  obj.lock %self
  %v = obj.load %self[@Quiet::@v] : i64
  %twice = arith.addi %v, %v : i64
  obj.unlock %self
  func.return %twice : i64
}

// The original still serves every class.
// CHECK-LABEL: func.func @get(%o: !obj.ref)
// CHECK-NEXT:  obj.invoke "get"(%o)
func.func @get(%o: !obj.ref) -> i64 {
  %v = obj.invoke "get"(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

func.func private @pass_on(%o: !obj.ref) -> i64 {
  %v = func.call @get(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

// EXEC: (5) allocates 0
func.func @another_class_leaks(%x: i64) -> i64 {
  %o = obj.materialize @Quiet(%x : i64)
  %v = func.call @pass_on(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

// EXEC: (5) allocates 1
func.func @this_class_leaks(%x: i64) -> (i64, i1) {
  %o = obj.materialize @Loud(%x : i64)
  %v = func.call @pass_on(%o) : (!obj.ref) -> i64
  %last = obj.load_global @last : !obj.ref
  %same = obj.same %last, %o
  func.return %v, %same : i64, i1
}

// CHECK-LABEL: func.func @either_class(
// CHECK:       func.call @get(
// EXEC: (5, 0) allocates 1
// EXEC: (5, 1) allocates 1
func.func @either_class(%x: i64, %loud: i1) -> i64 {
  %o = scf.if %loud -> (!obj.ref) {
    %a = obj.materialize @Loud(%x : i64)
    scf.yield %a : !obj.ref
  } else {
    %b = obj.materialize @Quiet(%x : i64)
    scf.yield %b : !obj.ref
  }
  %v = func.call @get(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

func.func private @size(%o: !obj.ref) -> i64 {
  %v = obj.invoke "size"(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

// EXEC: (5) allocates 1, locks 0
func.func @locked_method(%x: i64) -> i64 {
  %o = obj.materialize @Loud(%x : i64)
  %v = func.call @size(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

// EXEC: (5) allocates 1, locks 1
func.func @locked_and_shared(%x: i64) -> i64 {
  %o = obj.materialize @Loud(%x : i64)
  obj.store_global %o, @last : !obj.ref
  %v = func.call @size(%o) : (!obj.ref) -> i64
  func.return %v : i64
}

func.func private @keep_others(%o: !obj.ref) -> i1 {
  %is = obj.instance_of exact %o, @Quiet
  scf.if %is {
  } else {
    obj.store_global %o, @last : !obj.ref
  }
  func.return %is : i1
}

// EXEC: (5) allocates 0
func.func @class_test(%x: i64) -> i1 {
  %o = obj.materialize @Quiet(%x : i64)
  %is = func.call @keep_others(%o) : (!obj.ref) -> i1
  func.return %is : i1
}

// Null fails the test that the object passes.
// EXEC: (5, 0) allocates 0
// EXEC: (5, 1) allocates 1
func.func @class_test_or_null(%x: i64, %present: i1) -> i1 {
  %o = scf.if %present -> (!obj.ref) {
    %a = obj.materialize @Quiet(%x : i64)
    scf.yield %a : !obj.ref
  } else {
    %null = obj.null
    scf.yield %null : !obj.ref
  }
  %is = func.call @keep_others(%o) : (!obj.ref) -> i1
  func.return %is : i1
}

func.func private @get_either(%o: !obj.ref, %other: i1) -> i64 {
  %last = obj.load_global @last : !obj.ref
  %chosen = arith.select %other, %last, %o : !obj.ref
  %v = obj.invoke "get"(%chosen) : (!obj.ref) -> i64
  func.return %v : i64
}

// EXEC: (5, 0) allocates 2
// EXEC: (5, 1) allocates 2
func.func @receiver_may_be_another(%x: i64, %other: i1) -> i64 {
  %loud = obj.materialize @Loud(%x : i64)
  obj.store_global %loud, @last : !obj.ref
  %o = obj.materialize @Quiet(%x : i64)
  %v = func.call @get_either(%o, %other) : (!obj.ref, i1) -> i64
  func.return %v : i64
}

obj.class @Link extends @Quiet {
  obj.field @next : !obj.ref
}

// CHECK-LABEL: func.func @linked(
// CHECK:       func.call @get(
func.func @linked(%x: i64) -> i64 {
  %o = obj.alloc @Link
  obj.store %o, %o[@Link::@next] : !obj.ref
  %v = func.call @get(%o) : (!obj.ref) -> i64
  func.return %v : i64
}
