; Starting a program on a large stack, and stopping it with a message. The structures and
; constants are those of 64-bit Linux.

%sigaction = type { ptr, [16 x i64], i32, ptr } ; handler, mask, flags, restorer
%signal_stack = type { ptr, i32, i64 }          ; start, flags, size

@stdout = external global ptr

; The host may change it.
@xdsl_escape_error_descriptor = global i32 2

; A host that outlives errors puts a function here. It takes what `xdsl_escape_fail` does.
@xdsl_escape_on_failure = global ptr null

@stack_bytes = private global i64 1073741824
@guard_bytes = private constant i64 1048576
@stack_start = private global ptr null

@line_end = private constant [2 x i8] c"\0A\00"
@overflow = private constant [48 x i8] c"error: stack overflow: the stack holds %lld MiB\00"
@crash = private constant [31 x i8] c"error: the program crashed: %s\00"
@no_space = private constant [48 x i8] c"error: out of memory: cannot reserve %llu bytes\00"
@no_thread = private constant [41 x i8] c"error: cannot start the program's thread\00"
@unwritten = private constant [35 x i8] c"error: cannot write all the output\00"

declare i32 @fflush(ptr)
declare i32 @ferror(ptr)
declare i32 @__cxa_atexit(ptr, ptr, ptr)
declare i32 @dprintf(i32, ptr, ...)
declare void @_exit(i32) noreturn
declare ptr @strsignal(i32)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)
declare i32 @mprotect(ptr, i64, i32)
declare i32 @sigaction(i32, ptr, ptr)
declare i32 @sigaltstack(ptr, ptr)
declare i32 @pthread_attr_init(ptr)
declare i32 @pthread_attr_setstack(ptr, ptr, i64)
declare i32 @pthread_create(ptr, ptr, ptr, ptr)
declare i32 @pthread_join(i64, ptr)
declare i32 @pthread_setcancelstate(i32, ptr)

declare void @xdsl_escape_start_heap(ptr)
declare void @xdsl_escape_start_monitors()
declare void @xdsl_escape_start_zones()

; Stops the program. The message is a C format for the two numbers.
define void @xdsl_escape_fail(ptr %message, i64 %first, i64 %second) noreturn cold {
  %handler = load ptr, ptr @xdsl_escape_on_failure
  %has_handler = icmp ne ptr %handler, null
  br i1 %has_handler, label %handle, label %stop
handle:
  call void %handler(ptr %message, i64 %first, i64 %second)
  br label %stop
stop:
  ; A thread that has been cancelled would end at its first write, and the error would be lost.
  call i32 @pthread_setcancelstate(i32 1, ptr null) ; PTHREAD_CANCEL_DISABLE
  call i32 @fflush(ptr null)
  %descriptor = load i32, ptr @xdsl_escape_error_descriptor
  call i32 (i32, ptr, ...) @dprintf(i32 %descriptor, ptr %message, i64 %first, i64 %second)
  call i32 (i32, ptr, ...) @dprintf(i32 %descriptor, ptr @line_end)
  call void @_exit(i32 1)
  unreachable
}

; Address space that costs nothing until it is touched.
define ptr @xdsl_escape_reserve(i64 %bytes) {
  %memory = call ptr @map(i64 %bytes)
  %failed = icmp eq ptr %memory, inttoptr (i64 -1 to ptr)
  br i1 %failed, label %refuse, label %done
refuse:
  call void @xdsl_escape_fail(ptr @no_space, i64 %bytes, i64 0)
  unreachable
done:
  ret ptr %memory
}

; As much as the cell asks for, or less if address space is limited, as by `ulimit -v`. The cell
; is left holding the size.
define ptr @xdsl_escape_reserve_at_most(ptr %bytes_cell) {
entry:
  %wanted = load i64, ptr %bytes_cell
  %whole = call ptr @map(i64 %wanted)
  %is_refused = icmp eq ptr %whole, inttoptr (i64 -1 to ptr)
  br i1 %is_refused, label %halve, label %done
done:
  ret ptr %whole
halve:
  %refused = phi i64 [ %wanted, %entry ], [ %half, %probe ]
  %half = lshr i64 %refused, 1
  %is_least = icmp ult i64 %half, 16777216
  br i1 %is_least, label %settle, label %probe
probe:
  %trial = call ptr @map(i64 %half)
  %has_failed = icmp eq ptr %trial, inttoptr (i64 -1 to ptr)
  br i1 %has_failed, label %halve, label %release
release:
  call i32 @munmap(ptr %trial, i64 %half)
  br label %settle
settle:
  ; It takes half of what fits, in whole MiB, since the rest of the program needs room too.
  %share = lshr i64 %half, 1
  %bytes = and i64 %share, -1048576
  store i64 %bytes, ptr %bytes_cell
  %part = call ptr @xdsl_escape_reserve(i64 %bytes)
  ret ptr %part
}

define private ptr @map(i64 %bytes) {
  ; PROT_READ | PROT_WRITE, and MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
  %memory = call ptr @mmap(ptr null, i64 %bytes, i32 3, i32 u0x4022, i32 -1, i64 0)
  ret ptr %memory
}

; Starts the runtime in a process whose threads, stacks and signals are a host's.
define void @xdsl_escape_start_guest() {
  call void @xdsl_escape_start_heap(ptr null)
  call void @xdsl_escape_start_monitors()
  call void @xdsl_escape_start_zones()
  ret void
}

; Calls a function that takes and gives nothing, and flushes what it printed.
define void @xdsl_escape_run(ptr %program) {
  %attributes = alloca [16 x i64]
  %thread_cell = alloca i64
  ; The program may also end by calling C's `exit`.
  call i32 @__cxa_atexit(ptr @finish_output, ptr null, ptr null)
  %stack = call ptr @xdsl_escape_reserve_at_most(ptr @stack_bytes)
  %stack_bytes = load i64, ptr @stack_bytes
  %guard_bytes = load i64, ptr @guard_bytes
  store ptr %stack, ptr @stack_start
  call i32 @mprotect(ptr %stack, i64 %guard_bytes, i32 0)
  call i32 @pthread_attr_init(ptr %attributes)
  call i32 @pthread_attr_setstack(ptr %attributes, ptr %stack, i64 %stack_bytes)
  %status = call i32 @pthread_create(ptr %thread_cell, ptr %attributes, ptr @start, ptr %program)
  %started = icmp eq i32 %status, 0
  br i1 %started, label %wait, label %refuse
refuse:
  call void @xdsl_escape_fail(ptr @no_thread, i64 0, i64 0)
  unreachable
wait:
  %thread = load i64, ptr %thread_cell
  call i32 @pthread_join(i64 %thread, ptr null)
  call void @finish_output(ptr null)
  ret void
}

; C remembers a write that failed, so no print needs a check of its own.
define private void @finish_output(ptr %unused) {
  call i32 @fflush(ptr null)
  %stream = load ptr, ptr @stdout
  %trouble = call i32 @ferror(ptr %stream)
  %is_written = icmp eq i32 %trouble, 0
  br i1 %is_written, label %done, label %report
report:
  call void @xdsl_escape_fail(ptr @unwritten, i64 0, i64 0)
  unreachable
done:
  ret void
}

define private ptr @start(ptr %program) {
  ; A handler needs a stack of its own when the program's has overflowed.
  %handler_stack = alloca %signal_stack
  %memory = call ptr @xdsl_escape_reserve(i64 262144)
  %described = insertvalue %signal_stack { ptr null, i32 0, i64 262144 }, ptr %memory, 0
  store %signal_stack %described, ptr %handler_stack
  call i32 @sigaltstack(ptr %handler_stack, ptr null)
  call void @catch(i32 4)  ; SIGILL
  call void @catch(i32 5)  ; SIGTRAP
  call void @catch(i32 6)  ; SIGABRT
  call void @catch(i32 7)  ; SIGBUS
  call void @catch(i32 8)  ; SIGFPE
  call void @catch(i32 11) ; SIGSEGV

  call void @xdsl_escape_start_heap(ptr %handler_stack)
  call void @xdsl_escape_start_monitors()
  call void @xdsl_escape_start_zones()
  call void %program()
  ret ptr null
}

; SA_ONSTACK | SA_SIGINFO
@action = private constant %sigaction { ptr @crashed, [16 x i64] zeroinitializer, i32 u0x08000004, ptr null }

define private void @catch(i32 %signal) {
  call i32 @sigaction(i32 %signal, ptr @action, ptr null)
  ret void
}

define private void @crashed(i32 %signal, ptr %information, ptr %context) {
  %address_cell = getelementptr i8, ptr %information, i64 16
  %address = load i64, ptr %address_cell
  %stack = load i64, ptr @stack_start
  %depth_left = sub i64 %address, %stack
  %guard_bytes = load i64, ptr @guard_bytes
  %overflowed = icmp ult i64 %depth_left, %guard_bytes
  br i1 %overflowed, label %overflow, label %other
overflow:
  %stack_bytes = load i64, ptr @stack_bytes
  %mebibytes = lshr i64 %stack_bytes, 20
  call void @xdsl_escape_fail(ptr @overflow, i64 %mebibytes, i64 0)
  unreachable
other:
  %description = call ptr @strsignal(i32 %signal)
  %text = ptrtoint ptr %description to i64
  call void @xdsl_escape_fail(ptr @crash, i64 %text, i64 0)
  unreachable
}
