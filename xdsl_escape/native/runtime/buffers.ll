; Memory that is freed by hand: memrefs and the chunks of zones.

@exhausted = private constant [49 x i8] c"error: out of memory: cannot allocate %llu bytes\00"

declare ptr @malloc(i64)
declare void @free(ptr)

declare void @xdsl_escape_fail(ptr, i64, i64) noreturn
declare ptr @xdsl_escape_alloc_scanned(i64)
declare void @xdsl_escape_free_scanned(ptr)

; Stops the program if an allocator gave null.
define ptr @xdsl_escape_or_stop(ptr %memory, i64 %bytes) {
  %failed = icmp eq ptr %memory, null
  br i1 %failed, label %stop, label %done
stop:
  call void @xdsl_escape_fail(ptr @exhausted, i64 %bytes, i64 0)
  unreachable
done:
  ret ptr %memory
}

define ptr @xdsl_escape_alloc_buffer(i64 %bytes, i32 %has_references) {
  %is_scanned = icmp ne i32 %has_references, 0
  %allocate = select i1 %is_scanned, ptr @xdsl_escape_alloc_scanned, ptr @malloc
  %memory = call ptr %allocate(i64 %bytes)
  %buffer = call ptr @xdsl_escape_or_stop(ptr %memory, i64 %bytes)
  ret ptr %buffer
}

define void @xdsl_escape_free_buffer(ptr %buffer, i32 %has_references) {
  %is_scanned = icmp ne i32 %has_references, 0
  %free = select i1 %is_scanned, ptr @xdsl_escape_free_scanned, ptr @free
  call void %free(ptr %buffer)
  ret void
}
