// Four threads each add one to a counter n times, under its lock taken twice. They yield while
// they hold it, so that the others have to wait even on one core.
obj.class @Counter {
  obj.field @rounds : index
  obj.field @total : index
}
func.func private @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
func.func private @pthread_join(i64, !llvm.ptr) -> i32
func.func private @sched_yield() -> i32

func.func private @work(%counter: !obj.ref) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %often = arith.constant 500 : index
  %rounds = obj.load %counter[@Counter::@rounds] : index
  scf.for %i = %c0 to %rounds step %c1 {
    obj.lock %counter
    obj.lock %counter
    %total = obj.load %counter[@Counter::@total] : index
    obj.unlock %counter
    %phase = arith.remui %i, %often : index
    %pauses = arith.cmpi eq, %phase, %c0 : index
    scf.if %pauses {
      %status = func.call @sched_yield() : () -> i32
    }
    %more = arith.addi %total, %c1 : index
    obj.store %more, %counter[@Counter::@total] : index
    obj.unlock %counter
  }
  func.return
}

func.func private @steal(%counter: !obj.ref) {
  obj.unlock %counter
  func.return
}

func.func private @in_threads(%count: index, %function: !llvm.ptr, %argument: !obj.ref) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %null = llvm.mlir.zero : !llvm.ptr
  %one = arith.constant 1 : i64
  %id = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %threads = memref.alloca(%count) : memref<?xi64>
  scf.for %i = %c0 to %count step %c1 {
    %status = func.call @pthread_create(%id, %null, %function, %argument) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
    %thread = llvm.load %id : !llvm.ptr -> i64
    memref.store %thread, %threads[%i] : memref<?xi64>
  }
  scf.for %i = %c0 to %count step %c1 {
    %thread = memref.load %threads[%i] : memref<?xi64>
    %status = func.call @pthread_join(%thread, %null) : (i64, !llvm.ptr) -> i32
  }
  func.return
}

func.func @main(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %counter = obj.materialize @Counter(%n, %c0 : index, index)
  %work = llvm.mlir.addressof @work : !llvm.ptr
  func.call @in_threads(%c4, %work, %counter) : (index, !llvm.ptr, !obj.ref) -> ()
  %total = obj.load %counter[@Counter::@total] : index
  func.return %total : index
}

func.func @unlock_from_another_thread() {
  %c1 = arith.constant 1 : index
  %counter = obj.alloc @Counter
  obj.lock %counter
  %steal = llvm.mlir.addressof @steal : !llvm.ptr
  func.call @in_threads(%c1, %steal, %counter) : (index, !llvm.ptr, !obj.ref) -> ()
  func.return
}
