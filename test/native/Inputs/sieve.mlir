// One node in eight stays alive, and the holes between them are too small for the arrays to come.
obj.class @Node { obj.field @next : !obj.ref  obj.field @value : index }
obj.global @list : !obj.ref
obj.global @newest : !obj.ref

func.func @main(%survivors: index, %arrays: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c100 = arith.constant 100 : index
  %nodes = arith.muli %survivors, %c8 : index
  %all = obj.alloc_array %nodes : !obj.ref
  obj.store_global %all, @list : !obj.ref
  scf.for %i = %c0 to %nodes step %c1 {
    %node = obj.alloc @Node
    obj.store_element %node, %all[%i] : !obj.ref
  }
  %null = obj.null
  scf.for %first = %c0 to %nodes step %c8 {
    scf.for %j = %c1 to %c8 step %c1 {
      %i = arith.addi %first, %j : index
      obj.store_element %null, %all[%i] : !obj.ref
    }
  }
  scf.for %i = %c0 to %arrays step %c1 {
    %array = obj.alloc_array %c100 : i64
    obj.store_global %array, @newest : !obj.ref
  }
  func.return
}
