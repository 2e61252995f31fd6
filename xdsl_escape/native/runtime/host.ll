; Calls from a host that must outlive a program's errors. An error jumps back to the newest call
; that its thread has made.

%failure = type { ptr, i64, i64 } ; what `xdsl_escape_fail` was given
%call = type { [64 x i64], ptr }  ; a jmp_buf, where to describe a failure

@call_key = private global i32 0

; A window is the part of a thread's stack that programs may use, in one word: its lowest address
; (44 bits) and its size (20 bits), both in units of 4 KiB.
@window_key = private global i32 0
; That of the thread that called last. It spares that thread's checks a call.
@xdsl_escape_latest_window = global i64 0

; For what checks do not count: spilled registers, libc, the collector and callbacks.
@spare_stack_bytes = private constant i64 262144

@overflow = private constant [50 x i8] c"error: stack overflow: the thread's stack is full\00"
@uncaught = private constant [66 x i8] c"error: a callback raised an exception on a thread of the program\0A\00"

@xdsl_escape_on_failure = external global ptr

declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare i64 @pthread_self()
declare i32 @pthread_getattr_np(i64, ptr)
declare i32 @pthread_attr_getstack(ptr, ptr, ptr)
declare i32 @pthread_attr_destroy(ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)

declare void @xdsl_escape_start_monitors()
declare void @xdsl_escape_start_zones()
declare void @xdsl_escape_attach_thread()
declare void @xdsl_escape_fail(ptr, i64, i64) noreturn
declare ptr @xdsl_escape_alloc_buffer(i64, i32)

; It starts no heap, since each program has an arena of its own.
define void @xdsl_escape_start_host() {
  call i32 @pthread_key_create(ptr @call_key, ptr null)
  call i32 @pthread_key_create(ptr @window_key, ptr null)
  store ptr @jump_back, ptr @xdsl_escape_on_failure
  call void @xdsl_escape_start_monitors()
  call void @xdsl_escape_start_zones()
  ret void
}

; Calls `%function(%argument)`, and gives 1 if it returned and 0 if it failed.
define i32 @xdsl_escape_try(ptr %function, ptr %argument, ptr %failure) noinline {
entry:
  %call = alloca %call, align 16
  %window = call i64 @window_of_thread()
  store atomic i64 %window, ptr @xdsl_escape_latest_window unordered, align 8
  %failure_cell = getelementptr %call, ptr %call, i32 0, i32 1
  store ptr %failure, ptr %failure_cell
  %key = load i32, ptr @call_key
  %outer = call ptr @pthread_getspecific(i32 %key)
  %jumps = call i32 @_setjmp(ptr %call) returns_twice
  %has_failed = icmp ne i32 %jumps, 0
  br i1 %has_failed, label %failed, label %run
run:
  call i32 @pthread_setspecific(i32 %key, ptr %call)
  call void %function(ptr %argument)
  call i32 @pthread_setspecific(i32 %key, ptr %outer)
  ret i32 1
failed:
  call i32 @pthread_setspecific(i32 %key, ptr %outer)
  ret i32 0
}

; A thread's first call also attaches it. The window is zero if the stack is unknown.
define private i64 @window_of_thread() {
  %attributes = alloca [16 x i64]
  %start_cell = alloca i64
  %bytes_cell = alloca i64
  %key = load i32, ptr @window_key
  %known = call ptr @pthread_getspecific(i32 %key)
  %is_new = icmp eq ptr %known, null
  br i1 %is_new, label %attach, label %done
attach:
  call void @xdsl_escape_attach_thread()
  %self = call i64 @pthread_self()
  %status = call i32 @pthread_getattr_np(i64 %self, ptr %attributes)
  %is_described = icmp eq i32 %status, 0
  br i1 %is_described, label %measure, label %done
measure:
  call i32 @pthread_attr_getstack(ptr %attributes, ptr %start_cell, ptr %bytes_cell)
  call i32 @pthread_attr_destroy(ptr %attributes)
  %start = load i64, ptr %start_cell
  %bytes = load i64, ptr %bytes_cell
  %end = add i64 %start, %bytes
  %half = lshr i64 %bytes, 1
  %wanted = load i64, ptr @spare_stack_bytes
  %spare = call i64 @llvm.umin.i64(i64 %wanted, i64 %half)
  %lowest = add i64 %start, %spare
  %floor = and i64 %lowest, -4096
  %size = sub i64 %end, %floor
  %all_units = lshr i64 %size, 12
  %units = call i64 @llvm.umin.i64(i64 %all_units, i64 u0xFFFFF)
  %raised_floor = shl i64 %floor, 8
  %window = or i64 %raised_floor, %units
  %to_keep = inttoptr i64 %window to ptr
  call i32 @pthread_setspecific(i32 %key, ptr %to_keep)
  ret i64 %window
done:
  %known_window = ptrtoint ptr %known to i64
  ret i64 %known_window
}

; Fails unless the stack has room for so many more bytes. A guard page would not do: its fault may
; come while malloc or the collector holds a lock.
define void @xdsl_escape_check_stack_slowly(i64 %bytes) {
  %key = load i32, ptr @window_key
  %kept = call ptr @pthread_getspecific(i32 %key)
  %window = ptrtoint ptr %kept to i64
  %floor_units = lshr i64 %window, 20
  %floor = shl i64 %floor_units, 12
  %top = call ptr @llvm.stacksave.p0()
  %top_address = ptrtoint ptr %top to i64
  %room = call i64 @llvm.usub.sat.i64(i64 %top_address, i64 %floor)
  %is_full = icmp ule i64 %room, %bytes
  br i1 %is_full, label %stop, label %done
stop:
  call void @xdsl_escape_fail(ptr @overflow, i64 0, i64 0)
  unreachable
done:
  ret void
}

; Ends the call after a callback has failed. The host knows why.
define void @xdsl_escape_abandon() noreturn {
  call void @jump_back(ptr null, i64 0, i64 0)
  call void @xdsl_escape_fail(ptr @uncaught, i64 0, i64 0)
  unreachable
}

; It returns only on a thread that the program itself has started.
define private void @jump_back(ptr %message, i64 %first, i64 %second) {
  %key = load i32, ptr @call_key
  %call = call ptr @pthread_getspecific(i32 %key)
  %has_no_caller = icmp eq ptr %call, null
  br i1 %has_no_caller, label %done, label %jump
jump:
  %failure_cell = getelementptr %call, ptr %call, i32 0, i32 1
  %failure = load ptr, ptr %failure_cell
  %with_message = insertvalue %failure poison, ptr %message, 0
  %with_first = insertvalue %failure %with_message, i64 %first, 1
  %described = insertvalue %failure %with_first, i64 %second, 2
  store %failure %described, ptr %failure
  call void @_longjmp(ptr %call, i32 1)
  unreachable
done:
  ret void
}

; A cell that keeps the object alive until the host frees it, or null for null.
define ptr @xdsl_escape_pin(ptr %object) {
  %is_null = icmp eq ptr %object, null
  br i1 %is_null, label %nothing, label %keep
keep:
  %pin = call ptr @xdsl_escape_alloc_buffer(i64 8, i32 1)
  store volatile ptr %object, ptr %pin
  ret ptr %pin
nothing:
  ret ptr null
}
