// Each queue has at most two links. If a store of its front were left until after the loop, the
// first link would keep all the others alive.
obj.class @Link {
  obj.field @next : !obj.ref
}
obj.class @Queue {
  obj.field @front : !obj.ref
  obj.field @back : !obj.ref
}
obj.global @front : !obj.ref

func.func private @append(%last: !obj.ref) -> !obj.ref {
  %link = obj.alloc @Link
  obj.store %link, %last[@Link::@next] : !obj.ref
  func.return %link : !obj.ref
}

// The recursion keeps LLVM from passing the fields in place of the queue.
func.func private @ends(%queue: !obj.ref, %n: index) -> i1 attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %is_far = arith.cmpi ugt, %n, %c1 : index
  %ends = scf.if %is_far -> (i1) {
    %half = arith.shrui %n, %c1 : index
    %one = func.call @ends(%queue, %half) : (!obj.ref, index) -> i1
    %other = func.call @ends(%queue, %c1) : (!obj.ref, index) -> i1
    %both = arith.andi %one, %other : i1
    scf.yield %both : i1
  } else {
    %front = obj.load %queue[@Queue::@front] : !obj.ref
    %back = obj.load %queue[@Queue::@back] : !obj.ref
    %same = obj.same %front, %back
    scf.yield %same : i1
  }
  func.return %ends : i1
}

func.func @in_a_global(%n: index) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc @Link
  obj.store_global %first, @front : !obj.ref
  scf.for %i = %c0 to %n step %c1 {
    %front = obj.load_global @front : !obj.ref
    %link = func.call @append(%front) : (!obj.ref) -> !obj.ref
    obj.store_global %link, @front : !obj.ref
  }
  %last = obj.load_global @front : !obj.ref
  %queue = obj.materialize @Queue(%last, %last : !obj.ref, !obj.ref)
  %ends = func.call @ends(%queue, %n) : (!obj.ref, index) -> i1
  func.return %ends : i1
}

func.func @in_a_private_object(%n: index) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc @Link
  %queue = obj.materialize @Queue(%first, %first : !obj.ref, !obj.ref)
  %starts_short = func.call @ends(%queue, %n) : (!obj.ref, index) -> i1
  cf.assert %starts_short, "too long"
  scf.for %i = %c0 to %n step %c1 {
    %back = obj.load %queue[@Queue::@back] : !obj.ref
    %link = func.call @append(%back) : (!obj.ref) -> !obj.ref
    obj.store %link, %queue[@Queue::@back] : !obj.ref
    %front = obj.load %queue[@Queue::@front] : !obj.ref
    %next = obj.load %front[@Link::@next] : !obj.ref
    obj.store %next, %queue[@Queue::@front] : !obj.ref
  }
  %ends = func.call @ends(%queue, %n) : (!obj.ref, index) -> i1
  func.return %ends : i1
}
