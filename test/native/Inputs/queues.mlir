// Each queue has at most two links. If a store of its front were left until after the loop, the
// first link would keep all the others alive.
obj.class @Link {
  obj.field @next : !obj.ref
}
obj.class @Queue {
  obj.field @front : !obj.ref
}
obj.global @front : !obj.ref

func.func private @append(%last: !obj.ref) -> !obj.ref {
  %link = obj.alloc @Link
  obj.store %link, %last[@Link::@next] : !obj.ref
  func.return %link : !obj.ref
}

func.func private @ends(%queue: !obj.ref) -> i1 attributes {no_inline} {
  %null = obj.null
  %front = obj.load %queue[@Queue::@front] : !obj.ref
  %next = obj.load %front[@Link::@next] : !obj.ref
  %ends = obj.same %next, %null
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
  %queue = obj.materialize @Queue(%last : !obj.ref)
  %ends = func.call @ends(%queue) : (!obj.ref) -> i1
  func.return %ends : i1
}

func.func @in_a_private_object(%n: index) -> i1 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = obj.alloc @Link
  %queue = obj.materialize @Queue(%first : !obj.ref)
  scf.for %i = %c0 to %n step %c1 {
    %front = obj.load %queue[@Queue::@front] : !obj.ref
    %link = func.call @append(%front) : (!obj.ref) -> !obj.ref
    obj.store %link, %queue[@Queue::@front] : !obj.ref
  }
  %ends = func.call @ends(%queue) : (!obj.ref) -> i1
  func.return %ends : i1
}
