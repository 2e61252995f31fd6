// Zones that are released, interleaved, nested deeply, and used by threads that collections stop.
obj.class @Node {
  obj.field @value : index
  obj.field @next : !obj.ref
}
obj.global @kept : !obj.ref
func.func private @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
func.func private @pthread_join(i64, !llvm.ptr) -> i32

// Puts n nodes of one value before the rest.
func.func private @prepend(%zone: !obj.zone, %n: index, %value: index, %rest: !obj.ref) -> !obj.ref
    attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %list = scf.for %i = %c0 to %n step %c1 iter_args(%next = %rest) -> (!obj.ref) {
    %node = obj.materialize zone(%zone) @Node(%value, %next : index, !obj.ref)
    scf.yield %node : !obj.ref
  }
  func.return %list : !obj.ref
}

func.func private @sum(%list: !obj.ref, %start: index) -> index attributes {no_inline} {
  %null = obj.null
  cf.br ^test(%list, %start : !obj.ref, index)
^test(%node: !obj.ref, %total: index):
  %at_end = obj.same %node, %null
  cf.cond_br %at_end, ^done, ^add
^add:
  %value = obj.load %node[@Node::@value] : index
  %next = obj.load %node[@Node::@next] : !obj.ref
  %more = arith.addi %total, %value : index
  cf.br ^test(%next, %more : !obj.ref, index)
^done:
  func.return %total : index
}

// Each round's zone releases a list on every third round, and then makes one that dies with it.
func.func @release(%rounds: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %null = obj.null
  %sum = scf.for %round = %c0 to %rounds step %c1 iter_args(%total = %c0) -> (index) {
    %zone = obj.zone_open
    obj.zone_release %zone
    %old = obj.load_global @kept : !obj.ref
    %list = func.call @prepend(%zone, %n, %round, %old) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %phase = arith.remui %round, %c3 : index
    %escapes = arith.cmpi eq, %phase, %c0 : index
    scf.if %escapes {
      obj.store_global %list, @kept : !obj.ref
      obj.zone_release %zone
    }
    %later = func.call @prepend(%zone, %n, %c1, %null) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %more = func.call @sum(%later, %total) : (!obj.ref, index) -> index
    obj.zone_close %zone
    scf.yield %more : index
  }
  %kept = obj.load_global @kept : !obj.ref
  %all = func.call @sum(%kept, %sum) : (!obj.ref, index) -> index
  func.return %all : index
}

// Two zones fill by turns, and the older closes first.
func.func @interleave(%rounds: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %null = obj.null
  %sum = scf.for %round = %c0 to %rounds step %c1 iter_args(%total = %c0) -> (index) {
    %older = obj.zone_open
    %newer = obj.zone_open
    %a = func.call @prepend(%older, %n, %c1, %null) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %b = func.call @prepend(%newer, %n, %c2, %null) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %c = func.call @prepend(%older, %n, %c1, %a) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %half = func.call @sum(%c, %total) : (!obj.ref, index) -> index
    obj.zone_close %older
    %d = func.call @prepend(%newer, %n, %c2, %b) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %more = func.call @sum(%d, %half) : (!obj.ref, index) -> index
    obj.zone_close %newer
    scf.yield %more : index
  }
  func.return %sum : index
}

// Each level's zone has n nodes that die at once, and one that lives across the levels below.
func.func @recurse(%depth: index, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %ends = arith.cmpi eq, %depth, %c0 : index
  %result = scf.if %ends -> (index) {
    scf.yield %c0 : index
  } else {
    %zone = obj.zone_open
    %dead = func.call @prepend(%zone, %n, %c0, %null) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %live = func.call @prepend(%zone, %c1, %c1, %null) : (!obj.zone, index, index, !obj.ref) -> !obj.ref
    %less = arith.subi %depth, %c1 : index
    %below = func.call @recurse(%less, %n) : (index, index) -> index
    %total = func.call @sum(%live, %below) : (!obj.ref, index) -> index
    obj.zone_close %zone
    scf.yield %total : index
  }
  func.return %result : index
}

// A list that starts in the frame, and outgrows it on the later rounds.
func.func @in_frame(%rounds: index, %start: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = obj.null
  %sum = scf.for %round = %c0 to %rounds step %c1 iter_args(%total = %start) -> (index) {
    %zone = obj.zone_open
    %list = scf.for %i = %c0 to %round step %c1 iter_args(%next = %null) -> (!obj.ref) {
      %node = obj.alloc zone(%zone) @Node
      %zero = obj.load %node[@Node::@value] : index
      %value = arith.addi %zero, %i : index
      obj.store %value, %node[@Node::@value] : index
      obj.store %next, %node[@Node::@next] : !obj.ref
      scf.yield %node : !obj.ref
    }
    %more = func.call @sum(%list, %total) : (!obj.ref, index) -> index
    obj.zone_close %zone
    scf.yield %more : index
  }
  func.return %sum : index
}

func.func private @keep(%object: !obj.ref) attributes {no_inline} {
  %old = obj.load_global @kept : !obj.ref
  %same = obj.same %old, %object
  scf.if %same { printf.print_format "two objects at one address" }
  obj.store_global %object, @kept : !obj.ref
  func.return
}

func.func private @work(%job: !obj.ref) {
  %n = arith.constant 25 : index
  %rounds = obj.load %job[@Node::@value] : index
  %sum = func.call @interleave(%rounds, %n) : (index, index) -> index
  obj.lock %job
  obj.store %sum, %job[@Node::@value] : index
  obj.unlock %job
  func.return
}

// Gives 150 for each round of each thread. The threads spend nearly all their time in inlined code,
// where the collections of this one interrupt them.
func.func @threads(%count: index, %rounds: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %null = obj.null
  %nothing = llvm.mlir.zero : !llvm.ptr
  %work = llvm.mlir.addressof @work : !llvm.ptr
  %id = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %threads = memref.alloca(%count) : memref<?xi64>
  %jobs = scf.for %i = %c0 to %count step %c1 iter_args(%next = %null) -> (!obj.ref) {
    %job = obj.materialize @Node(%rounds, %next : index, !obj.ref)
    %status = func.call @pthread_create(%id, %nothing, %work, %job) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
    %thread = llvm.load %id : !llvm.ptr -> i64
    memref.store %thread, %threads[%i] : memref<?xi64>
    scf.yield %job : !obj.ref
  }
  %many = arith.constant 3000 : index
  %long = arith.constant 300 : index
  scf.for %i = %c0 to %many step %c1 {
    %litter = obj.alloc_array %long : index
    func.call @keep(%litter) : (!obj.ref) -> ()
  }
  scf.for %i = %c0 to %count step %c1 {
    %thread = memref.load %threads[%i] : memref<?xi64>
    %status = func.call @pthread_join(%thread, %nothing) : (i64, !llvm.ptr) -> i32
  }
  %sum = func.call @sum(%jobs, %c0) : (!obj.ref, index) -> index
  func.return %sum : index
}
