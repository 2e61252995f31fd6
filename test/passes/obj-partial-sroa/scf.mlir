// The output is parsed again, since xDSL can print scf ops that it cannot read.
// RUN: xdsl-opt -p obj-partial-sroa,obj-verify %s | xdsl-opt | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.global @kept : !obj.ref

// A written field becomes a result, and the missing else region is made to yield the old value.
// CHECK-LABEL: @if_writes(
// CHECK-NEXT:  %p_v = scf.if %c -> (i64) {
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p_v
func.func @if_writes(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store %y, %p[@Box::@v] : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A field that is only read needs neither.
// CHECK-LABEL: @if_reads(
// CHECK-NEXT:  scf.if %c {
// CHECK-NEXT:    "test.op"(%x)
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %x
func.func @if_reads(%c: i1, %x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    %seen = obj.load %p[@Box::@v] : i64
    "test.op"(%seen) : (i64) -> ()
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A field is carried beside the values that the loop already has.
// CHECK-LABEL: @for(
// CHECK-NEXT:  %last, %p_v = scf.for {{.*}} iter_args(%before = %x, %[[V:.+]] = %x)
// CHECK-NEXT:    %new = arith.addi %[[V]], %before
// CHECK-NEXT:    scf.yield %[[V]], %new
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %last, %p_v :
func.func @for(%from: index, %to: index, %step: index, %x: i64) -> (i64, i64) {
  %p = obj.materialize @Box(%x : i64)
  %last = scf.for %i = %from to %to step %step iter_args(%before = %x) -> (i64) {
    %old = obj.load %p[@Box::@v] : i64
    %new = arith.addi %old, %before : i64
    obj.store %new, %p[@Box::@v] : i64
    scf.yield %old : i64
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %last, %v : i64, i64
}

// A store in either region reaches the other, and the last test's reaches the code that follows.
// EXEC: (3, 2) allocates 0
// EXEC: (3, 100) allocates 0
// CHECK-LABEL: @while(
// CHECK-NEXT:  %p_v = scf.while (%p_v_1 = %x)
// CHECK-NEXT:    %twice = arith.addi %p_v_1, %p_v_1
// CHECK-NEXT:    %more = arith.cmpi slt, %p_v_1, %limit
// CHECK-NEXT:    scf.condition(%more) %twice
// CHECK-NEXT:  } do {
// CHECK-NEXT:  ^bb0(%p_v_2: i64):
// CHECK-NEXT:    %sum = arith.addi %p_v_2, %x
// CHECK-NEXT:    scf.yield %sum
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p_v :
func.func @while(%x: i64, %limit: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.while () : () -> () {
    %a = obj.load %p[@Box::@v] : i64
    %twice = arith.addi %a, %a : i64
    obj.store %twice, %p[@Box::@v] : i64
    %more = arith.cmpi slt, %a, %limit : i64
    scf.condition(%more)
  } do {
    %b = obj.load %p[@Box::@v] : i64
    %sum = arith.addi %b, %x : i64
    obj.store %sum, %p[@Box::@v] : i64
    scf.yield
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Every case yields the field, whether it writes it or not.
// CHECK-LABEL: @index_switch(
// CHECK-NEXT:  %p_v = scf.index_switch %k -> i64
// CHECK-NEXT:  case 0 {
// CHECK-NEXT:    scf.yield %y
// CHECK-NEXT:  }
// CHECK-NEXT:  default {
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %p_v
func.func @index_switch(%k: index, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.index_switch %k
  case 0 {
    obj.store %y, %p[@Box::@v] : i64
    scf.yield
  }
  default {
    scf.yield
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Each yield of a region with several blocks gives its own object's field.
// CHECK-LABEL: @execute_region(
// CHECK-NOT:   obj.
// CHECK:       %a_v = scf.execute_region
// CHECK-NEXT:  cf.cond_br
// CHECK-NEXT:  ^first:
// CHECK-NEXT:  scf.yield {{.*}}%x
// CHECK-NEXT:  ^second:
// CHECK-NEXT:  scf.yield {{.*}}%y
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %a_v
func.func @execute_region(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = scf.execute_region -> (!obj.ref) {
    cf.cond_br %c, ^first, ^second
  ^first:
    %a = obj.materialize @Box(%x : i64)
    scf.yield %a : !obj.ref
  ^second:
    %b = obj.materialize @Box(%y : i64)
    scf.yield %b : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// With no result at all, the op would print without its yields. It keeps one.
// CHECK-LABEL: @execute_region_loses_its_result(
// CHECK-NOT:   {{alloc|materialize}}
// CHECK:       %unused = scf.execute_region -> (i1) {
// CHECK-NEXT:    cf.cond_br %c, ^first, ^second
// CHECK-NEXT:  ^first:
// CHECK-NEXT:    "test.op"()
// CHECK-NEXT:    scf.yield %false
// CHECK-NEXT:  ^second:
// CHECK-NEXT:    scf.yield %false
// CHECK-NEXT:  }
// CHECK-NEXT:  func.return %x
func.func @execute_region_loses_its_result(%c: i1, %x: i64) -> i64 {
  %a = obj.materialize @Box(%x : i64)
  %p = scf.execute_region -> (!obj.ref) {
    cf.cond_br %c, ^first, ^second
  ^first:
    "test.op"() : () -> ()
    scf.yield %a : !obj.ref
  ^second:
    scf.yield %a : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// The trips of a parallel loop may run on any thread, so only an object within one trip goes.
// CHECK-LABEL: @parallel(
// CHECK:       %shared = obj.materialize
// CHECK-NEXT:  scf.parallel
// CHECK-NEXT:  ^trip
// CHECK-NEXT:  obj.store %x, %shared
func.func @parallel(%n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %shared = obj.materialize @Box(%x : i64)
  "scf.parallel"(%c0, %n, %c1) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> ({
  ^trip(%i: index):
    %own = obj.materialize @Box(%x : i64)
    %v = obj.load %own[@Box::@v] : i64
    obj.store %v, %shared[@Box::@v] : i64
    scf.reduce
  }) : (index, index, index) -> ()
  func.return
}
