; The slow paths of zones. A zone is a list of chunks that the collector scans. A chunk of rank r
; has 128 << r bytes. The zone's record has rank 0, and each later chunk a higher one than the last.
; A zone that starts in a frame has its record and its first objects there instead.
;
; Each thread keeps spare chunks on shelves, one for each rank, so no lock is needed. A spare is
; zero past its header: it keeps nothing alive, and an object cut from it needs no clearing. Its
; first word is the next spare.

; The next free byte, the end, the bias, the newest other chunk or null, and the first objects.
; The next free byte plus the bias is what the zone holds, and the end stops short of the zone's
; cap, so an allocation that fits makes one comparison and one store. The end is null once full.
%zone = type { ptr, ptr, i64, ptr, [96 x i8] }
%chunk = type { ptr, i64 } ; the chunk before or null, the rank; objects follow
%shelf = type { ptr, i64 } ; the first spare, how many more it would take

@ranks = private constant i64 32
; A shelf takes this much, and at least one chunk.
@shelf_bytes = private constant i64 262144
@thread_key = private global i32 0

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)

declare ptr @xdsl_escape_alloc_buffer(i64, i32)
declare void @xdsl_escape_free_buffer(ptr, i32)

define void @xdsl_escape_start_zones() {
  call i32 @pthread_key_create(ptr @thread_key, ptr @free_shelves)
  ret void
}

; Those of this thread. The JIT cannot link a thread-local variable, so they are kept under a key.
define ptr @xdsl_escape_shelves() {
  %key = load i32, ptr @thread_key
  %shelves = call ptr @pthread_getspecific(i32 %key)
  %is_new = icmp eq ptr %shelves, null
  br i1 %is_new, label %new, label %known
known:
  ret ptr %shelves
new:
  %empty = call ptr @new_shelves()
  ret ptr %empty
}

define private ptr @new_shelves() noinline cold {
entry:
  %ranks = load i64, ptr @ranks
  %shelf_bytes = load i64, ptr @shelf_bytes
  %table_bytes = mul i64 %ranks, 16
  %shelves = call ptr @xdsl_escape_alloc_buffer(i64 %table_bytes, i32 0)
  br label %next
next:
  %rank = phi i64 [ 0, %entry ], [ %higher, %next ]
  %chunk_bytes = shl i64 128, %rank
  %fitting = udiv i64 %shelf_bytes, %chunk_bytes
  %room = call i64 @llvm.umax.i64(i64 %fitting, i64 1)
  %empty = insertvalue %shelf zeroinitializer, i64 %room, 1
  %shelf = getelementptr %shelf, ptr %shelves, i64 %rank
  store %shelf %empty, ptr %shelf
  %higher = add i64 %rank, 1
  %finished = icmp eq i64 %higher, %ranks
  br i1 %finished, label %done, label %next
done:
  %key = load i32, ptr @thread_key
  call i32 @pthread_setspecific(i32 %key, ptr %shelves)
  ret ptr %shelves
}

; Runs when a thread ends.
define private void @free_shelves(ptr %shelves) {
entry:
  %ranks = load i64, ptr @ranks
  br label %next
next:
  %rank = phi i64 [ 0, %entry ], [ %rank, %free ], [ %higher, %emptied ]
  %shelf = getelementptr %shelf, ptr %shelves, i64 %rank
  %spare = load ptr, ptr %shelf
  %is_empty = icmp eq ptr %spare, null
  br i1 %is_empty, label %emptied, label %free
free:
  %rest = load ptr, ptr %spare
  store ptr %rest, ptr %shelf
  call void @xdsl_escape_free_buffer(ptr %spare, i32 1)
  br label %next
emptied:
  %higher = add i64 %rank, 1
  %finished = icmp eq i64 %higher, %ranks
  br i1 %finished, label %done, label %next
done:
  call void @xdsl_escape_free_buffer(ptr %shelves, i32 0)
  ret void
}

define ptr @xdsl_escape_take_chunk(ptr %shelves, i64 %rank) {
  %shelf = getelementptr %shelf, ptr %shelves, i64 %rank
  %spare = load ptr, ptr %shelf
  %is_empty = icmp eq ptr %spare, null
  br i1 %is_empty, label %allocate, label %take
take:
  %rest = load ptr, ptr %spare
  store ptr %rest, ptr %shelf
  %room_cell = getelementptr %shelf, ptr %shelf, i32 0, i32 1
  %room = load i64, ptr %room_cell
  %more_room = add i64 %room, 1
  store i64 %more_room, ptr %room_cell
  ret ptr %spare
allocate:
  %bytes = shl i64 128, %rank
  %new = call ptr @xdsl_escape_alloc_buffer(i64 %bytes, i32 1)
  ret ptr %new
}

; Only its first `%used` bytes have been written.
define private void @give_back(ptr %shelves, ptr %chunk, i64 %rank, i64 %used) alwaysinline {
  %shelf = getelementptr %shelf, ptr %shelves, i64 %rank
  %room_cell = getelementptr %shelf, ptr %shelf, i32 0, i32 1
  %room = load i64, ptr %room_cell
  %is_full = icmp eq i64 %room, 0
  br i1 %is_full, label %free, label %shelve
shelve:
  call void @llvm.memset.p0.i64(ptr %chunk, i8 0, i64 %used, i1 false)
  %rest = load ptr, ptr %shelf
  store ptr %rest, ptr %chunk
  store ptr %chunk, ptr %shelf
  %less_room = sub i64 %room, 1
  store i64 %less_room, ptr %room_cell
  ret void
free:
  call void @xdsl_escape_free_buffer(ptr %chunk, i32 1)
  ret void
}

; Adds a chunk and gives its first bytes, or null if the zone would then hold more than `%cap`.
; It is then full for good, or small dead objects would go on to fill it, each keeping a large one.
define ptr @xdsl_escape_zone_grow(ptr %zone, i64 %bytes, i64 %cap) {
entry:
  %end_cell = getelementptr %zone, ptr %zone, i32 0, i32 1
  %bias_cell = getelementptr %zone, ptr %zone, i32 0, i32 2
  %newest_cell = getelementptr %zone, ptr %zone, i32 0, i32 3
  %next = load ptr, ptr %zone
  %address = ptrtoint ptr %next to i64
  %bias = load i64, ptr %bias_cell
  %held = add i64 %address, %bias
  %allowed = sub i64 %cap, %held
  %fits = icmp ule i64 %bytes, %allowed
  %old_end = load ptr, ptr %end_cell
  %has_room = icmp ne ptr %old_end, null
  %is_allowed = and i1 %fits, %has_room
  br i1 %is_allowed, label %grow, label %refuse
refuse:
  store ptr null, ptr %end_cell
  ret ptr null
grow:
  %newest = load ptr, ptr %newest_cell
  %is_alone = icmp eq ptr %newest, null
  br i1 %is_alone, label %add, label %look
look:
  %newest_rank_cell = getelementptr %chunk, ptr %newest, i32 0, i32 1
  %newest_rank = load i64, ptr %newest_rank_cell
  br label %add
add:
  %last_rank = phi i64 [ 0, %grow ], [ %newest_rank, %look ]
  %usual_rank = add i64 %last_rank, 1
  %wanted = call i64 @llvm.umax.i64(i64 %bytes, i64 %held)
  %last_offset = add i64 %wanted, 15
  %zeros = call i64 @llvm.ctlz.i64(i64 %last_offset, i1 false)
  %fitting_rank = sub i64 57, %zeros ; the bits of the last offset, less the 7 of 128
  %rank = call i64 @llvm.smax.i64(i64 %usual_rank, i64 %fitting_rank)
  %shelves = call ptr @xdsl_escape_shelves()
  %chunk = call ptr @xdsl_escape_take_chunk(ptr %shelves, i64 %rank)
  store ptr %newest, ptr %chunk
  %rank_cell = getelementptr %chunk, ptr %chunk, i32 0, i32 1
  store i64 %rank, ptr %rank_cell
  store ptr %chunk, ptr %newest_cell

  %object = getelementptr %chunk, ptr %chunk, i32 1
  %after = getelementptr i8, ptr %object, i64 %bytes
  store ptr %after, ptr %zone
  %chunk_bytes = shl i64 128, %rank
  %space = sub i64 %chunk_bytes, 16
  %room = call i64 @llvm.umin.i64(i64 %space, i64 %allowed)
  %end = getelementptr i8, ptr %object, i64 %room
  store ptr %end, ptr %end_cell
  %origin = ptrtoint ptr %object to i64
  %new_bias = sub i64 %held, %origin
  store i64 %new_bias, ptr %bias_cell
  ret ptr %object
}

define void @xdsl_escape_zone_free(ptr %shelves, ptr %zone) {
  %next_free = load ptr, ptr %zone
  %newest_cell = getelementptr %zone, ptr %zone, i32 0, i32 3
  %newest = load ptr, ptr %newest_cell
  call void @give_back_chunks(ptr %shelves, ptr %newest, ptr %next_free)
  call void @give_back(ptr %shelves, ptr %zone, i64 0, i64 128)
  ret void
}

define void @xdsl_escape_free_chunks(ptr %newest, ptr %next_free) {
  %shelves = call ptr @xdsl_escape_shelves()
  call void @give_back_chunks(ptr %shelves, ptr %newest, ptr %next_free)
  ret void
}

define private void @give_back_chunks(ptr %shelves, ptr %newest, ptr %next_free) alwaysinline {
entry:
  %top = ptrtoint ptr %next_free to i64
  %bottom = ptrtoint ptr %newest to i64
  %used_of_newest = sub i64 %top, %bottom
  br label %next
next:
  %chunk = phi ptr [ %newest, %entry ], [ %previous, %free ]
  %finished = icmp eq ptr %chunk, null
  br i1 %finished, label %done, label %free
free:
  %previous = load ptr, ptr %chunk
  %rank_cell = getelementptr %chunk, ptr %chunk, i32 0, i32 1
  %rank = load i64, ptr %rank_cell
  %chunk_bytes = shl i64 128, %rank
  %is_newest = icmp eq ptr %chunk, %newest
  %used = select i1 %is_newest, i64 %used_of_newest, i64 %chunk_bytes
  call void @give_back(ptr %shelves, ptr %chunk, i64 %rank, i64 %used)
  br label %next
done:
  ret void
}
