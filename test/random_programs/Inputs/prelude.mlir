// What every random program starts with. `kinds.py` describes these classes to the generator.

obj.class @Node {
  obj.field @value : i64
  obj.field @next : !obj.ref
  obj.field @held : i8                   // how many locks anyone may release
  obj.method "poke" = @poke_node
  obj.method "link" = @link_node
}
obj.class @Pair extends @Node {
  obj.field @first : !obj.ref            // always a Node
  obj.method "poke" = @poke_pair
}
obj.class @Leaf extends @Pair {
  obj.field @flag : i1
  obj.method "link" = @link_leaf
}
obj.class @Holder extends @Node {
  obj.field @items : !obj.ref            // always an array of i64
  obj.field @buffer : memref<3xi64>
}
obj.class @Box {
  obj.field @real : f64
  obj.method "poke" = @poke_box
}
obj.class @Empty {}

obj.global @state : i64
obj.global @fuel : i64
obj.global @checksum : i64
obj.global @history : !obj.ref
obj.global @anything : !obj.ref
obj.global @node : !obj.ref
obj.global @buffer : memref<3xi64>

func.func private @random() -> i64 attributes {no_inline} {
  %old = obj.load_global @state : i64
  %a = arith.constant 6364136223846793005 : i64
  %c33 = arith.constant 33 : i64
  %scaled = arith.muli %old, %a : i64
  %new = arith.addi %scaled, %c33 : i64
  obj.store_global %new, @state : i64
  %high = arith.shrui %new, %c33 : i64
  func.return %high : i64
}

func.func private @one_in(%n: i64) -> i1 {
  %r = func.call @random() : () -> i64
  %rest = arith.remui %r, %n : i64
  %c0 = arith.constant 0 : i64
  %hit = arith.cmpi eq, %rest, %c0 : i64
  func.return %hit : i1
}

// Every back edge and recursive call that no counter bounds asks this first.
func.func private @again() -> i1 {
  %fuel = obj.load_global @fuel : i64
  %c1 = arith.constant 1 : i64
  %c3 = arith.constant 3 : i64
  %left = arith.subi %fuel, %c1 : i64
  obj.store_global %left, @fuel : i64
  %stop = func.call @one_in(%c3) : (i64) -> i1
  %empty = arith.cmpi slt, %fuel, %c1 : i64
  %done = arith.ori %stop, %empty : i1
  %true = arith.constant true
  %go = arith.xori %done, %true : i1
  func.return %go : i1
}

func.func private @mix(%x: i64) {
  %old = obj.load_global @checksum : i64
  %prime = arith.constant 1099511628211 : i64
  %scaled = arith.muli %old, %prime : i64
  %new = arith.addi %scaled, %x : i64
  obj.store_global %new, @checksum : i64
  func.return
}

// Writing back what was read makes the checksum depend on which paths reach the same cell.
func.func private @bump(%x: i64) -> i64 {
  func.call @mix(%x) : (i64) -> ()
  %c1 = arith.constant 1 : i64
  %next = arith.addi %x, %c1 : i64
  func.return %next : i64
}

func.func private @keep_if(%node: !obj.ref, %is_wanted: i1) attributes {no_inline} {
  scf.if %is_wanted {
    func.call @keep(%node) : (!obj.ref) -> ()
  }
  func.return
}

func.func private @keep(%object: !obj.ref) {
  %older = obj.load_global @history : !obj.ref
  %entry = obj.materialize_array [%object, %older] : !obj.ref
  obj.store_global %entry, @history : !obj.ref
  func.return
}

func.func private @poke_node(%self: !obj.ref, %x: i64) -> i64 {
  %old = obj.load %self[@Node::@value] : i64
  obj.store %x, %self[@Node::@value] : i64
  func.return %old : i64
}

func.func private @poke_pair(%self: !obj.ref, %x: i64) -> i64 {
  obj.lock %self
  %first = obj.load %self[@Pair::@first] : !obj.ref
  %old = func.call @poke_node(%first, %x) : (!obj.ref, i64) -> i64
  obj.unlock %self
  func.return %old : i64
}

func.func private @poke_box(%self: !obj.ref, %x: i64) -> i64 {
  %old = obj.load %self[@Box::@real] : f64
  %new = arith.sitofp %x : i64 to f64
  obj.store %new, %self[@Box::@real] : f64
  %bits = arith.bitcast %old : f64 to i64
  func.return %bits : i64
}

func.func private @link_node(%self: !obj.ref, %other: !obj.ref) -> !obj.ref {
  %old = obj.load %self[@Node::@next] : !obj.ref
  obj.store %other, %self[@Node::@next] : !obj.ref
  func.return %old : !obj.ref
}

func.func private @link_leaf(%self: !obj.ref, %other: !obj.ref) -> !obj.ref {
  func.call @keep(%other) : (!obj.ref) -> ()
  func.return %self : !obj.ref
}

func.func private @walk_buffer(%buffer: memref<3xi64>) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    %old = memref.load %buffer[%i] : memref<3xi64>
    %new = func.call @bump(%old) : (i64) -> i64
    memref.store %new, %buffer[%i] : memref<3xi64>
  }
  func.return
}

// Folds all that an object reaches in %depth steps into the checksum, and releases its locks.
func.func private @walk(%object: !obj.ref, %depth: index) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %deeper = arith.subi %depth, %c1 : index
  %within = arith.cmpi sgt, %depth, %c0 : index
  obj.guard %within else {
    obj.exit
  }
  %root = obj.load_global @anything : !obj.ref
  %is_root = obj.same %object, %root
  %root_bit = arith.extui %is_root : i1 to i64
  func.call @mix(%root_bit) : (i64) -> ()
  %is_node = obj.instance_of %object, @Node
  scf.if %is_node {
    %old = obj.load %object[@Node::@value] : i64
    %new = func.call @bump(%old) : (i64) -> i64
    obj.store %new, %object[@Node::@value] : i64
    %held = obj.load %object[@Node::@held] : i8
    %locks = arith.index_cast %held : i8 to index
    scf.for %i = %c0 to %locks step %c1 {
      obj.unlock %object
      func.call @mix(%new) : (i64) -> ()
    }
    %none = arith.constant 0 : i8
    obj.store %none, %object[@Node::@held] : i8
    %next = obj.load %object[@Node::@next] : !obj.ref
    func.call @walk(%next, %deeper) : (!obj.ref, index) -> ()
  }
  %is_pair = obj.instance_of %object, @Pair
  scf.if %is_pair {
    %first = obj.load %object[@Pair::@first] : !obj.ref
    func.call @walk(%first, %deeper) : (!obj.ref, index) -> ()
  }
  %is_leaf = obj.instance_of %object, @Leaf
  scf.if %is_leaf {
    %flag = obj.load %object[@Leaf::@flag] : i1
    %wide = arith.extui %flag : i1 to i64
    func.call @mix(%wide) : (i64) -> ()
  }
  %is_holder = obj.instance_of %object, @Holder
  scf.if %is_holder {
    %items = obj.load %object[@Holder::@items] : !obj.ref
    func.call @walk(%items, %deeper) : (!obj.ref, index) -> ()
    %buffer = obj.load %object[@Holder::@buffer] : memref<3xi64>
    func.call @walk_buffer(%buffer) : (memref<3xi64>) -> ()
  }
  %is_box = obj.instance_of %object, @Box
  scf.if %is_box {
    %r = func.call @random() : () -> i64
    %old = func.call @poke_box(%object, %r) : (!obj.ref, i64) -> i64
    func.call @mix(%old) : (i64) -> ()
  }
  %is_ints = obj.is_array %object : i64
  scf.if %is_ints {
    %length = obj.length %object
    scf.for %i = %c0 to %length step %c1 {
      %old = obj.load_element %object[%i] : i64
      %new = func.call @bump(%old) : (i64) -> i64
      obj.store_element %new, %object[%i] : i64
    }
  }
  %is_refs = obj.is_array %object : !obj.ref
  scf.if %is_refs {
    %length = obj.length %object
    scf.for %i = %c0 to %length step %c1 {
      %element = obj.load_element %object[%i] : !obj.ref
      func.call @walk(%element, %deeper) : (!obj.ref, index) -> ()
    }
  }
  func.return
}

// Only large programs call this.
func.func private @look_around(%roots: !obj.ref) {
  %depth = arith.constant 4 : index
  func.call @walk(%roots, %depth) : (!obj.ref, index) -> ()
  %buffer = obj.load_global @buffer : memref<3xi64>
  func.call @walk_buffer(%buffer) : (memref<3xi64>) -> ()
  func.return
}

// Runs the random function @body several times, so that its rare paths are taken too.
func.func @main(%seed: i64) -> i64 {
  obj.store_global %seed, @state : i64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rounds = arith.constant 8 : index
  %fuel = arith.constant 24 : i64
  %first_node = obj.alloc @Node
  obj.store_global %first_node, @node : !obj.ref
  %first_buffer = memref.alloc() : memref<3xi64>
  %c3 = arith.constant 3 : index
  scf.for %i = %c0 to %c3 step %c1 {
    memref.store %seed, %first_buffer[%i] : memref<3xi64>
  }
  obj.store_global %first_buffer, @buffer : memref<3xi64>
  scf.for %round = %c0 to %rounds step %c1 {
    obj.store_global %fuel, @fuel : i64
    %given = obj.load_global @node : !obj.ref
    %number, %result = func.call @body(%given) : (!obj.ref) -> (i64, !obj.ref)
    func.call @mix(%number) : (i64) -> ()
    %anything = obj.load_global @anything : !obj.ref
    %node = obj.load_global @node : !obj.ref
    %roots = obj.materialize_array [%result, %anything, %node] : !obj.ref
    func.call @keep(%roots) : (!obj.ref) -> ()
    func.call @look_around(%roots) : (!obj.ref) -> ()
  }
  %checksum = obj.load_global @checksum : i64
  func.return %checksum : i64
}
