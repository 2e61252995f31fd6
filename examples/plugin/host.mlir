// A loop that sends an event to a listener on each trip, and now and then lets Python have a turn.

obj.class @Event { obj.field @value : i64 }
obj.class @Listener { obj.method "hear" = @hear }
obj.global @listener : !obj.ref

func.func private @poll(i64)

func.func private @hear(%self: !obj.ref, %event: !obj.ref) -> i64 {
  %value = obj.load %event[@Event::@value] : i64
  %square = arith.muli %value, %value : i64
  func.return %square : i64
}

func.func @start() {
  %listener = obj.alloc @Listener
  obj.store_global %listener, @listener : !obj.ref
  func.return
}

func.func @run(%trips: i64, %period: i64) -> i64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %total = scf.for %i = %c0 to %trips step %c1 iter_args(%sum = %c0) -> (i64) : i64 {
    %event = obj.materialize @Event(%i : i64)
    %phase = arith.remui %i, %period : i64
    %is_due = arith.cmpi eq, %phase, %c0 : i64
    scf.if %is_due {
      func.call @poll(%i) : (i64) -> ()
    }
    %listener = obj.load_global @listener : !obj.ref
    %answer = obj.invoke "hear"(%listener, %event) : (!obj.ref, !obj.ref) -> i64
    %next = arith.addi %sum, %answer : i64
    scf.yield %next : i64
  }
  func.return %total : i64
}
