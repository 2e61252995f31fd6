// A counter that any thread may add to. Each addition replaces a box, so it allocates too.
obj.class @Box { obj.field @value : i64 }
obj.class @Counter { obj.field @total : !obj.ref }
obj.global @shared : !obj.ref

func.func private @sched_yield() -> i32
func.func private @published()

// It yields between the read and the write, so that a lock that excludes nobody loses counts.
func.func private @add_to(%counter: !obj.ref, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1 : i64
  %often = arith.constant 2000 : index
  scf.for %i = %c0 to %n step %c1 {
    obj.lock %counter
    %old = obj.load %counter[@Counter::@total] : !obj.ref
    %phase = arith.remui %i, %often : index
    %pauses = arith.cmpi eq, %phase, %c0 : index
    scf.if %pauses {
      %status = func.call @sched_yield() : () -> i32
    }
    %value = obj.load %old[@Box::@value] : i64
    %more = arith.addi %value, %one : i64
    %new = obj.materialize @Box(%more : i64)
    obj.store %new, %counter[@Counter::@total] : !obj.ref
    obj.unlock %counter
  }
  func.return
}

// The counter is replaced by scalars until it escapes, and is then locked twice over. Whoever
// adds to it meanwhile must wait for the last unlock, or the store before that wipes the sum out.
func.func @create(%escapes: i1, %start: i64) -> i64 {
  %zero = arith.constant 0 : i64
  %first = obj.materialize @Box(%zero : i64)
  %counter = obj.materialize @Counter(%first : !obj.ref)
  obj.lock %counter
  obj.lock %counter
  scf.if %escapes {
    obj.store_global %counter, @shared : !obj.ref
    obj.unlock %counter
    func.call @published() : () -> ()
  } else {
    obj.unlock %counter
  }
  %second = obj.materialize @Box(%start : i64)
  obj.store %second, %counter[@Counter::@total] : !obj.ref
  obj.unlock %counter
  func.return %start : i64
}

func.func @add(%n: index) {
  %counter = obj.load_global @shared : !obj.ref
  func.call @add_to(%counter, %n) : (!obj.ref, index) -> ()
  func.return
}

func.func @total() -> i64 {
  %counter = obj.load_global @shared : !obj.ref
  obj.lock %counter
  %box = obj.load %counter[@Counter::@total] : !obj.ref
  obj.unlock %counter
  %value = obj.load %box[@Box::@value] : i64
  func.return %value : i64
}
