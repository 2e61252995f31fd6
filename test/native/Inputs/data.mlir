obj.interface @Sized
obj.interface @Text extends [@Sized]
obj.interface @Unused
obj.class @String implements [@Text] {
  obj.field immutable @bytes : !obj.ref
  obj.field @hash : i32
}
obj.class @Plain {}
obj.class @Node implements [@Sized] {
  obj.field @next : !obj.ref
  obj.field @flag : i1
  obj.field @weight : f32
}
obj.class @Leaf extends @Node {}
obj.global @kept : !obj.ref

obj.constant @hello = @String(@bytes, -7)
obj.constant immutable @bytes = "hi\FF" : i8
obj.constant @first = @Node(@second, true, 0.5)
obj.constant @second = @Leaf(@first, false, -2)
obj.constant @table = [@hello, null, @second] : !obj.ref
obj.constant @flags = "\00\FF" : i1
obj.constant @sizes = [-1, 7] : index

func.func private @describe(%r: !obj.ref) attributes {no_inline} {
  %sized = obj.instance_of %r, @Sized
  %text = obj.instance_of %r, @Text
  %unused = obj.instance_of %r, @Unused
  %node = obj.instance_of %r, @Node
  %bytes = obj.is_array %r : i8
  %hash = obj.identity_hash %r : i32
  printf.print_format "{} {} {} {} {} {}\n", %sized : i1, %text : i1, %unused : i1, %node : i1, %bytes : i1, %hash : i32
  func.return
}

func.func @contents() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %table = obj.get_constant @table
  %length = obj.length %table
  scf.for %i = %c0 to %length step %c1 {
    %r = obj.load_element %table[%i] : !obj.ref
    func.call @describe(%r) : (!obj.ref) -> ()
  }
  %hello = obj.get_constant @hello
  obj.lock %hello
  %bytes = obj.load %hello[@String::@bytes] : !obj.ref
  func.call @describe(%bytes) : (!obj.ref) -> ()
  func.call @describe(%hello) : (!obj.ref) -> ()
  obj.unlock %hello
  %plain = obj.alloc @Plain
  func.call @describe(%plain) : (!obj.ref) -> ()
  %last = obj.load_element %bytes[%c2] : i8
  %hash = obj.load %hello[@String::@hash] : i32
  %first = obj.get_constant @first
  %second = obj.load %first[@Node::@next] : !obj.ref
  %back = obj.load %second[@Node::@next] : !obj.ref
  %cyclic = obj.same %back, %first
  %weight = obj.load %second[@Node::@weight] : f32
  %flags = obj.get_constant @flags
  %flag = obj.load_element %flags[%c1] : i1
  %one = arith.extui %flag : i1 to i32
  %sizes = obj.get_constant @sizes
  %size = obj.load_element %sizes[%c0] : index
  printf.print_format "{} {} {} {} {} {}\n", %last : i8, %hash : i32, %cyclic : i1, %weight : f32, %one : i32, %size : index
  obj.store_global %table, @kept : !obj.ref
  func.return
}

// A list that only constants keep alive, and whose nodes are all hashed.
func.func private @grow(%n: i64) attributes {no_inline} {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %first = obj.get_constant @first
  scf.for %i = %c0 to %n step %c1 : i64 {
    %node = obj.alloc @Leaf
    %rest = obj.load %first[@Node::@next] : !obj.ref
    obj.store %rest, %node[@Node::@next] : !obj.ref
    obj.store %node, %first[@Node::@next] : !obj.ref
    %hash = obj.identity_hash %node : i32
  }
  func.return
}

func.func @rooted(%n: i64) -> i32 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %zero = arith.constant 0 : i32
  func.call @grow(%n) : (i64) -> ()
  %first = obj.get_constant @first
  %last, %sum = scf.for %i = %c0 to %n step %c1 iter_args(%at = %first, %s = %zero) -> (!obj.ref, i32) : i64 {
    %node = obj.load %at[@Node::@next] : !obj.ref
    %garbage = obj.copy %node
    obj.store_global %garbage, @kept : !obj.ref
    %hash = obj.identity_hash %node : i32
    %t = arith.addi %s, %hash : i32
    scf.yield %node, %t : !obj.ref, i32
  }
  func.return %sum : i32
}

// Moving keeps a hash, while a copy and the next object in the same memory get their own.
func.func @moves() -> (i1, i1, i1, i1, i1) {
  %c2 = arith.constant 2 : index
  %slot = obj.alloc stack @Node
  %a = obj.identity_hash %slot : i32
  %moved = obj.heapify %slot
  %b = obj.identity_hash %moved : i32
  %copy = obj.copy %moved
  %c = obj.identity_hash %copy : i32
  %next = obj.reuse %moved as @Node
  %d = obj.identity_hash %next : i32
  %zone = obj.zone_open
  %array = obj.alloc_array zone(%zone) %c2 : !obj.ref
  %e = obj.identity_hash %array : i32
  obj.zone_release %zone
  obj.zone_close %zone
  %f = obj.identity_hash %array : i32
  %again = obj.reuse_array %array, %c2 : !obj.ref
  %g = obj.identity_hash %again : i32
  %0 = arith.cmpi eq, %a, %b : i32
  %1 = arith.cmpi eq, %a, %c : i32
  %2 = arith.cmpi eq, %a, %d : i32
  %3 = arith.cmpi eq, %e, %f : i32
  %4 = arith.cmpi eq, %e, %g : i32
  func.return %0, %1, %2, %3, %4 : i1, i1, i1, i1, i1
}
