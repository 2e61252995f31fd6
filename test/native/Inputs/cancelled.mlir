// A thread is cancelled as it waits for a lock, or on its way there. The lock must work afterwards.
obj.class @Gate {}
func.func private @pthread_create(!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
func.func private @pthread_cancel(i64) -> i32
func.func private @pthread_join(i64, !llvm.ptr) -> i32
func.func private @alarm(i32) -> i32

func.func private @pass(%gate: !obj.ref) -> i64 {
  obj.lock %gate
  obj.unlock %gate
  %passed = arith.constant 7 : i64
  func.return %passed : i64
}

func.func private @start(%gate: !obj.ref, %cell: !llvm.ptr) -> i64 {
  %null = llvm.mlir.zero : !llvm.ptr
  %pass = llvm.mlir.addressof @pass : !llvm.ptr
  %status = func.call @pthread_create(%cell, %null, %pass, %gate) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !obj.ref) -> i32
  %thread = llvm.load %cell : !llvm.ptr -> i64
  func.return %thread : i64
}

func.func private @join(%thread: i64, %cell: !llvm.ptr) -> i64 {
  %status = func.call @pthread_join(%thread, %cell) : (i64, !llvm.ptr) -> i32
  %result = llvm.load %cell : !llvm.ptr -> i64
  func.return %result : i64
}

func.func @main() -> (i64, i64) {
  // The alarm only turns a hang into a failure.
  %seconds = arith.constant 120 : i32
  %earlier = func.call @alarm(%seconds) : (i32) -> i32
  %one = arith.constant 1 : i64
  %cell = llvm.alloca %one x i64 : (i64) -> !llvm.ptr
  %gate = obj.alloc @Gate
  obj.lock %gate
  %first = func.call @start(%gate, %cell) : (!obj.ref, !llvm.ptr) -> i64
  %status = func.call @pthread_cancel(%first) : (i64) -> i32
  %cancelled = func.call @join(%first, %cell) : (i64, !llvm.ptr) -> i64
  %second = func.call @start(%gate, %cell) : (!obj.ref, !llvm.ptr) -> i64
  obj.unlock %gate
  %passed = func.call @join(%second, %cell) : (i64, !llvm.ptr) -> i64
  func.return %cancelled, %passed : i64, i64
}
