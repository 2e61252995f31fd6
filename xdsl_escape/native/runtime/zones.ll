; A zone is a list of zeroed chunks, each twice the last up to a mebibyte, that the collector
; scans. A chunk starts with the address of the one before it. The first is the zone's record.

; The next free byte, how many follow it, the bytes counted, the newest chunk, and its size.
%zone = type { ptr, i64, i64, ptr, i64 }

declare ptr @xdsl_escape_alloc_buffer(i64, i32)
declare void @xdsl_escape_free_buffer(ptr, i32)

define ptr @xdsl_escape_zone_open() {
  %zone = call ptr @xdsl_escape_alloc_buffer(i64 512, i32 1)
  %first_free = getelementptr %zone, ptr %zone, i32 1
  %record = insertvalue %zone { ptr null, i64 472, i64 0, ptr null, i64 512 }, ptr %first_free, 0
  store %zone %record, ptr %zone
  ret ptr %zone
}

; Adds a chunk, and gives its first bytes.
define ptr @xdsl_escape_zone_grow(ptr %zone, i64 %bytes) {
  %room_cell = getelementptr %zone, ptr %zone, i32 0, i32 1
  %newest_cell = getelementptr %zone, ptr %zone, i32 0, i32 3
  %size_cell = getelementptr %zone, ptr %zone, i32 0, i32 4

  %last_size = load i64, ptr %size_cell
  %doubled = shl i64 %last_size, 1
  %usual = call i64 @llvm.umin.i64(i64 %doubled, i64 1048576)
  %needed = add i64 %bytes, 8
  %size = call i64 @llvm.umax.i64(i64 %usual, i64 %needed)
  store i64 %size, ptr %size_cell

  %chunk = call ptr @xdsl_escape_alloc_buffer(i64 %size, i32 1)
  %previous = load ptr, ptr %newest_cell
  store ptr %previous, ptr %chunk
  store ptr %chunk, ptr %newest_cell

  %next_free = getelementptr i8, ptr %chunk, i64 %needed
  store ptr %next_free, ptr %zone
  %room = sub i64 %size, %needed
  store i64 %room, ptr %room_cell
  %object = getelementptr i8, ptr %chunk, i64 8
  ret ptr %object
}

define void @xdsl_escape_zone_free(ptr %zone) {
entry:
  %newest_cell = getelementptr %zone, ptr %zone, i32 0, i32 3
  %newest = load ptr, ptr %newest_cell
  br label %next
next:
  %chunk = phi ptr [ %newest, %entry ], [ %previous, %free ]
  %finished = icmp eq ptr %chunk, null
  br i1 %finished, label %done, label %free
free:
  %previous = load ptr, ptr %chunk
  call void @xdsl_escape_free_buffer(ptr %chunk, i32 1)
  br label %next
done:
  call void @xdsl_escape_free_buffer(ptr %zone, i32 1)
  ret void
}
