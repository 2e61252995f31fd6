// The callees of `passing.py`.

func.func private @write_and_read(%written: !obj.ref, %read: !obj.ref) -> i64 {
  %new = func.call @random() : () -> i64
  obj.store %new, %written[@Node::@value] : i64
  %value = obj.load %read[@Node::@value] : i64
  func.return %value : i64
}

func.func private @value_or_zero(%node: !obj.ref) -> i64 {
  %zero = arith.constant 0 : i64
  %is_node = obj.instance_of %node, @Node
  obj.guard %is_node else {
    obj.exit %zero : i64
  }
  %value = obj.load %node[@Node::@value] : i64
  func.return %value : i64
}

func.func private @node_or_null() -> !obj.ref {
  %c2 = arith.constant 2 : i64
  %is_wanted = func.call @one_in(%c2) : (i64) -> i1
  obj.guard %is_wanted else {
    %null = obj.null
    obj.exit %null : !obj.ref
  }
  %node = obj.alloc @Node
  obj.store %c2, %node[@Node::@value] : i64
  func.return %node : !obj.ref
}

func.func private @attach(%holder: !obj.ref, %node: !obj.ref) {
  obj.store %node, %holder[@Node::@next] : !obj.ref
  func.return
}

func.func private @attach_new(%holder: !obj.ref) -> !obj.ref {
  %node = obj.alloc @Node
  obj.store %node, %holder[@Node::@next] : !obj.ref
  func.return %node : !obj.ref
}

func.func private @overwrite(%node: !obj.ref) attributes {unknown = "call", obj.no_capture = array<i64: 0>} {
  %new = func.call @random() : () -> i64
  obj.store %new, %node[@Node::@value] : i64
  func.return
}
