// Objects that are used after a path on which they escaped.
// RUN: xdsl-opt -p obj-partial-sroa,obj-verify,obj-simplify,obj-verify %s | filecheck %s

obj.class @Box { obj.field @v : i64 }
obj.class @Node {
  obj.field @n : i64
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref

// Overwrites the published box, as unknown code might.
func.func @poke(%x: i64) {
  %p = obj.load_global @kept : !obj.ref
  obj.store %x, %p[@Box::@v] : i64
  func.return
}

// The load asks the tag, and must see what was done to the real object.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 1
// CHECK-LABEL: @read_after(
// CHECK-NOT:   obj.materialize
// CHECK:       %[[TAG:.+]], %[[REAL:.+]] = scf.if %c
// CHECK-NEXT:    %[[NEW:.+]] = obj.materialize @Box(%x
// CHECK:         scf.yield %false, %[[NEW]]
// CHECK-NEXT:  } else {
// CHECK-NEXT:    scf.yield %true, %null
// CHECK:       %v = scf.if %[[TAG]]
// CHECK-NEXT:    scf.yield %x
// CHECK-NEXT:  } else {
// CHECK:         obj.load %[[REAL]]
func.func @read_after(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
    func.call @poke(%y) : (i64) -> ()
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// A later store must reach the published object.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 1
// CHECK-LABEL: @write_after(
// CHECK:       cf.cond_br %c, ^escape, ^join(%true, %null
// CHECK:       ^join(%[[TAG:.+]]: i1, %[[REAL:.+]]: !obj.ref):
// CHECK-NEXT:  scf.if %[[TAG]] {
// CHECK-NEXT:  } else {
// CHECK:         obj.store %y, %[[REAL]]
func.func @write_after(%c: i1, %x: i64, %y: i64) -> (i64, i64, i1) {
  %p = obj.materialize @Box(%x : i64)
  cf.cond_br %c, ^escape, ^join
^escape:
  obj.store_global %p, @kept : !obj.ref
  cf.br ^join
^join:
  obj.store %y, %p[@Box::@v] : i64
  %own = obj.load %p[@Box::@v] : i64
  %back = obj.load_global @kept : !obj.ref
  %same = obj.same %back, %p
  cf.cond_br %same, ^published, ^done(%x : i64)
^published:
  %seen = obj.load %back[@Box::@v] : i64
  cf.br ^done(%seen : i64)
^done(%result: i64):
  func.return %own, %result, %same : i64, i64, i1
}

// The second escape builds it only if the first did not.
// EXEC: (0, 0, 10) allocates 0
// EXEC: (1, 0, 10) allocates 1
// EXEC: (0, 1, 10) allocates 1
// EXEC: (1, 1, 10) allocates 1
// CHECK-LABEL: @several_escapes(
// CHECK:       %[[TAG:.+]], %{{.+}} = scf.if %first
// CHECK:       scf.if %second
// CHECK-NEXT:    scf.if %[[TAG]]
// CHECK-NEXT:      obj.materialize @Box(%twice
func.func @several_escapes(%first: i1, %second: i1, %x: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  scf.if %first {
    obj.store_global %p, @kept : !obj.ref
  }
  %twice = arith.addi %x, %x : i64
  obj.store %twice, %p[@Box::@v] : i64
  scf.if %second {
    obj.store_global %p, @kept : !obj.ref
  }
  %v = obj.load %p[@Box::@v] : i64
  func.return %v : i64
}

// Object i escapes on each inner trip j > i: the last never does, and none is built twice.
// EXEC: (1, 10) allocates 0
// EXEC: (4, 10) allocates 3
// CHECK-LABEL: @inner_loop(
// CHECK-NOT:   obj.materialize
// CHECK:       scf.for %j {{.*}} -> (i1, i64, !obj.ref)
// CHECK:         scf.if %rare
// CHECK-NEXT:      scf.if %p_virtual
// CHECK-NEXT:        obj.materialize
func.func @inner_loop(%n: index, %x: i64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %p = obj.materialize @Box(%x : i64)
    scf.for %j = %c0 to %n step %c1 {
      %rare = arith.cmpi sgt, %j, %i : index
      scf.if %rare {
        obj.store_global %p, @kept : !obj.ref
        func.call @poke(%x) : (i64) -> ()
      }
      %old = obj.load %p[@Box::@v] : i64
      %new = arith.addi %old, %x : i64
      obj.store %new, %p[@Box::@v] : i64
    }
    %v = obj.load %p[@Box::@v] : i64
    printf.print_format "{}\n", %v : i64
  }
  func.return
}

// The holder stays virtual, and its field follows the object into the heap.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 1
// CHECK-LABEL: @alias_in_a_field(
// CHECK-NOT:   @Node
// CHECK:       func.return
func.func @alias_in_a_field(%c: i1, %x: i64, %y: i64) -> i64 {
  %p = obj.materialize @Box(%x : i64)
  %holder = obj.materialize @Node(%x, %p : i64, !obj.ref)
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
    func.call @poke(%y) : (i64) -> ()
  }
  %alias = obj.load %holder[@Node::@next] : !obj.ref
  %v = obj.load %alias[@Box::@v] : i64
  func.return %v : i64
}

// An escape makes all that it reaches real, whether or not some of it is already.
// EXEC: (0, 0, 10, 20) allocates 0
// EXEC: (1, 0, 10, 20) allocates 1
// EXEC: (0, 1, 10, 20) allocates 2
// EXEC: (1, 1, 10, 20) allocates 2
// CHECK-LABEL: @nested_group(
// CHECK:       scf.if %second
// CHECK-NEXT:    %outer = obj.materialize @Node
// CHECK-NEXT:    %[[INNER:.+]] = scf.if
// CHECK-NEXT:      obj.materialize @Box
// CHECK:         obj.store %[[INNER]], %outer
// CHECK-NEXT:    obj.store_global %outer
func.func @nested_group(%first: i1, %second: i1, %x: i64, %y: i64) -> i64 {
  %inner = obj.materialize @Box(%x : i64)
  %outer = obj.materialize @Node(%x, %inner : i64, !obj.ref)
  scf.if %first {
    obj.store_global %inner, @kept : !obj.ref
  }
  scf.if %second {
    obj.store_global %outer, @kept : !obj.ref
    %back = obj.load_global @kept : !obj.ref
    %alias = obj.load %back[@Node::@next] : !obj.ref
    obj.store %y, %alias[@Box::@v] : i64
  }
  %v = obj.load %inner[@Box::@v] : i64
  func.return %v : i64
}

// Either member of a cycle takes the other along.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 2
// CHECK-LABEL: @cyclic_group(
// CHECK-NOT:   obj.materialize
// CHECK:       scf.if %c -> (i1, !obj.ref, !obj.ref)
func.func @cyclic_group(%c: i1, %x: i64, %y: i64) -> (i64, i1) {
  %a = obj.alloc @Node
  %b = obj.materialize @Node(%x, %a : i64, !obj.ref)
  obj.store %b, %a[@Node::@next] : !obj.ref
  scf.if %c {
    obj.store_global %a, @kept : !obj.ref
    %back = obj.load_global @kept : !obj.ref
    %other = obj.load %back[@Node::@next] : !obj.ref
    obj.store %y, %other[@Node::@n] : i64
  }
  %v = obj.load %b[@Node::@n] : i64
  %round = obj.load %b[@Node::@next] : !obj.ref
  %same = obj.same %round, %a
  func.return %v, %same : i64, i1
}

// The lock is taken and released only if the object is real.
// EXEC: (0) allocates 0, locks 0
// EXEC: (1) allocates 1, locks 1
// CHECK-LABEL: @locked(
// CHECK:       %[[TAG:.+]], %[[REAL:.+]] = scf.if %c
// CHECK-NEXT:    obj.materialize
// CHECK-NEXT:    obj.lock
// CHECK-NEXT:    obj.store_global
// CHECK:       scf.if %[[TAG]] {
// CHECK-NEXT:  } else {
// CHECK:         obj.unlock %[[REAL]]
func.func @locked(%c: i1) {
  %p = obj.alloc @Box
  obj.lock %p
  scf.if %c {
    obj.store_global %p, @kept : !obj.ref
  }
  obj.unlock %p
  func.return
}

func.func @fill(%m: memref<i64>, %x: i64) {
  memref.store %x, %m[] : memref<i64>
  func.return
}

// The dealloc runs only if the buffer was made.
// EXEC: (0, 10, 20) allocates 0
// EXEC: (1, 10, 20) allocates 1
// CHECK-LABEL: @buffer(
// CHECK:       %[[TAG:.+]], %[[REAL:.+]] = scf.if %c
// CHECK-NEXT:    memref.alloc
// CHECK:       scf.if %[[TAG]] {
// CHECK-NEXT:  } else {
// CHECK:         memref.dealloc %[[REAL]]
func.func @buffer(%c: i1, %x: i64, %y: i64) -> i64 {
  %m = memref.alloc() : memref<i64>
  memref.store %x, %m[] : memref<i64>
  scf.if %c {
    func.call @fill(%m, %y) : (memref<i64>, i64) -> ()
  }
  %v = memref.load %m[] : memref<i64>
  memref.dealloc %m : memref<i64>
  func.return %v : i64
}
