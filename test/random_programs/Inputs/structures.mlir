// Builders and readers of structures whose size is only known at run time.

// %count + 1 new nodes in front of %tail.
func.func private @list(%count: index, %tail: !obj.ref) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = obj.alloc @Node
  obj.store %tail, %last[@Node::@next] : !obj.ref
  %head = scf.for %i = %c0 to %count step %c1 iter_args(%rest = %last) -> (!obj.ref) {
    %node = obj.alloc @Node
    %value = func.call @random() : () -> i64
    obj.store %value, %node[@Node::@value] : i64
    obj.store %rest, %node[@Node::@next] : !obj.ref
    scf.yield %node : !obj.ref
  }
  func.return %head : !obj.ref
}

// A full binary tree, each of whose leaves holds %payload.
func.func private @tree(%depth: index, %payload: !obj.ref) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %unlocked = arith.constant 0 : i8
  %value = func.call @random() : () -> i64
  %is_leaf = arith.cmpi eq, %depth, %c0 : index
  cf.cond_br %is_leaf, ^leaf, ^fork
^leaf:
  %leaf = obj.materialize @Node(%value, %payload, %unlocked : i64, !obj.ref, i8)
  func.return %leaf : !obj.ref
^fork:
  %less = arith.subi %depth, %c1 : index
  %left = func.call @tree(%less, %payload) : (index, !obj.ref) -> !obj.ref
  %right = func.call @tree(%less, %payload) : (index, !obj.ref) -> !obj.ref
  %fork = obj.materialize @Pair(%value, %left, %unlocked, %right : i64, !obj.ref, i8, !obj.ref)
  func.return %fork : !obj.ref
}

// Copies the first %count + 1 nodes of a list, and shares the rest. The result is a Node.
func.func private @prefix(%count: index, %list: !obj.ref) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %head = obj.alloc @Node
  %is_node = obj.instance_of %list, @Node
  obj.guard %is_node else {
    obj.exit %head : !obj.ref
  }
  %value = obj.load %list[@Node::@value] : i64
  obj.store %value, %head[@Node::@value] : i64
  %rest = obj.load %list[@Node::@next] : !obj.ref
  %is_last = arith.cmpi eq, %count, %c0 : index
  %tail = scf.if %is_last -> (!obj.ref) {
    scf.yield %rest : !obj.ref
  } else {
    %less = arith.subi %count, %c1 : index
    %copied = func.call @prefix(%less, %rest) : (index, !obj.ref) -> !obj.ref
    scf.yield %copied : !obj.ref
  }
  obj.store %tail, %head[@Node::@next] : !obj.ref
  func.return %head : !obj.ref
}

// Only reads.
func.func private @sum(%object: !obj.ref, %depth: index) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %is_node = obj.instance_of %object, @Node
  %within = arith.cmpi sgt, %depth, %c0 : index
  %go = arith.andi %is_node, %within : i1
  cf.cond_br %go, ^node, ^done(%zero : i64)
^node:
  %deeper = arith.subi %depth, %c1 : index
  %value = obj.load %object[@Node::@value] : i64
  %next = obj.load %object[@Node::@next] : !obj.ref
  %rest = func.call @sum(%next, %deeper) : (!obj.ref, index) -> i64
  %some = arith.addi %value, %rest : i64
  %is_pair = obj.instance_of %object, @Pair
  cf.cond_br %is_pair, ^pair, ^done(%some : i64)
^pair:
  %first = obj.load %object[@Pair::@first] : !obj.ref
  %more = func.call @sum(%first, %deeper) : (!obj.ref, index) -> i64
  %all = arith.addi %some, %more : i64
  cf.br ^done(%all : i64)
^done(%total: i64):
  func.return %total : i64
}

// A new array of i64, one element longer.
func.func private @append(%array: !obj.ref, %x: i64) -> !obj.ref {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %length = obj.length %array
  %longer = arith.addi %length, %c1 : index
  %grown = obj.alloc_array %longer : i64
  obj.copy_elements %array[%c0], %grown[%c0], %length : i64
  obj.store_element %x, %grown[%length] : i64
  func.return %grown : !obj.ref
}

// Puts %count + 1 new nodes behind %node.
func.func private @grow(%node: !obj.ref, %count: index) {
  %rest = obj.load %node[@Node::@next] : !obj.ref
  %longer = func.call @list(%count, %rest) : (index, !obj.ref) -> !obj.ref
  obj.store %longer, %node[@Node::@next] : !obj.ref
  func.return
}
