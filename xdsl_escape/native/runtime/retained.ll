; The references that a C host keeps where the collector does not look, each with a count.
;
; The linker gives all builds in a process one copy of these two functions. So they use libgc if
; the process has it, whichever collector this build has. Nodes never move and are roots, so any
; thread may call them, attached or not, and even while the collector marks.

%node = type { ptr, i64, ptr } ; the reference, its count, the next node of its bucket or free one

@retained_mutex = private global [8 x i64] zeroinitializer
@buckets = private global ptr null
; There are as many buckets as nodes: none, or a power of two.
@bucket_count = private global i64 0
@free_nodes = private global ptr null

declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare ptr @calloc(i64, i64)
declare void @free(ptr)

declare extern_weak i32 @GC_is_init_called()
declare extern_weak void @GC_add_roots(ptr, ptr)

declare ptr @xdsl_escape_or_stop(ptr, i64)

; Keeps the object alive until as many releases have followed, and gives the reference back.
define weak ptr @xdsl_escape_retain(ptr %reference) {
entry:
  %is_object = icmp ne ptr %reference, null
  %has_libgc = icmp ne ptr @GC_is_init_called, null
  %may_be_collected = and i1 %is_object, %has_libgc
  br i1 %may_be_collected, label %ask, label %done
ask:
  %started = call i32 @GC_is_init_called()
  %is_collecting = icmp ne i32 %started, 0
  br i1 %is_collecting, label %lock, label %done
lock:
  call i32 @pthread_mutex_lock(ptr @retained_mutex)
  %spare = load ptr, ptr @free_nodes
  %is_full = icmp eq ptr %spare, null
  br i1 %is_full, label %grow, label %look
grow:
  call void @double_table()
  br label %look
look:
  %link = call ptr @link_to(ptr %reference)
  %found = load ptr, ptr %link
  %is_new = icmp eq ptr %found, null
  br i1 %is_new, label %insert, label %count
insert:
  %fresh = load ptr, ptr @free_nodes
  %next_cell = getelementptr %node, ptr %fresh, i32 0, i32 2
  %next_free = load ptr, ptr %next_cell
  store ptr %next_free, ptr @free_nodes
  store ptr null, ptr %next_cell
  store ptr %reference, ptr %fresh
  store ptr %fresh, ptr %link
  br label %count
count:
  %node = phi ptr [ %found, %look ], [ %fresh, %insert ]
  %count_cell = getelementptr %node, ptr %node, i32 0, i32 1
  %before = load i64, ptr %count_cell
  %after = add i64 %before, 1
  store i64 %after, ptr %count_cell
  call i32 @pthread_mutex_unlock(ptr @retained_mutex)
  br label %done
done:
  ret ptr %reference
}

; It does nothing to a reference that is not retained.
define weak void @xdsl_escape_release(ptr %reference) {
entry:
  call i32 @pthread_mutex_lock(ptr @retained_mutex)
  %bucket_count = load i64, ptr @bucket_count
  %is_empty = icmp eq i64 %bucket_count, 0
  br i1 %is_empty, label %done, label %look
look:
  %link = call ptr @link_to(ptr %reference)
  %node = load ptr, ptr %link
  %is_missing = icmp eq ptr %node, null
  br i1 %is_missing, label %done, label %count
count:
  %count_cell = getelementptr %node, ptr %node, i32 0, i32 1
  %before = load i64, ptr %count_cell
  %after = sub i64 %before, 1
  store i64 %after, ptr %count_cell
  %was_last = icmp eq i64 %after, 0
  br i1 %was_last, label %remove, label %done
remove:
  %next_cell = getelementptr %node, ptr %node, i32 0, i32 2
  %next = load ptr, ptr %next_cell
  store ptr %next, ptr %link
  store ptr null, ptr %node
  call void @push(ptr %node, ptr @free_nodes)
  br label %done
done:
  call i32 @pthread_mutex_unlock(ptr @retained_mutex)
  ret void
}

define private ptr @bucket_of(ptr %reference) {
  %address = ptrtoint ptr %reference to i64
  ; The top bits of a product with the golden ratio depend on all of the address.
  %mixed = mul i64 %address, u0x9E3779B97F4A7C15
  %bucket_count = load i64, ptr @bucket_count
  %bits = call i64 @llvm.cttz.i64(i64 %bucket_count, i1 true)
  %shift = sub i64 64, %bits
  %index = lshr i64 %mixed, %shift
  %buckets = load ptr, ptr @buckets
  %bucket = getelementptr ptr, ptr %buckets, i64 %index
  ret ptr %bucket
}

; The cell that points to the reference's node, or else the null that ends its bucket.
define private ptr @link_to(ptr %reference) {
entry:
  %bucket = call ptr @bucket_of(ptr %reference)
  br label %follow
follow:
  %link = phi ptr [ %bucket, %entry ], [ %next_cell, %compare ]
  %node = load ptr, ptr %link
  %is_end = icmp eq ptr %node, null
  br i1 %is_end, label %done, label %compare
compare:
  %held = load ptr, ptr %node
  %is_it = icmp eq ptr %held, %reference
  %next_cell = getelementptr %node, ptr %node, i32 0, i32 2
  br i1 %is_it, label %done, label %follow
done:
  ret ptr %link
}

define private void @push(ptr %node, ptr %list) {
  %first = load ptr, ptr %list
  %next_cell = getelementptr %node, ptr %node, i32 0, i32 2
  store ptr %first, ptr %next_cell
  store ptr %node, ptr %list
  ret void
}

define private ptr @zeroed(i64 %count, i64 %size) {
  %bytes = mul i64 %count, %size
  %given = call ptr @calloc(i64 %count, i64 %size)
  %memory = call ptr @xdsl_escape_or_stop(ptr %given, i64 %bytes)
  ret ptr %memory
}

; The new nodes are one more range of roots, and doubling keeps such ranges few.
define private void @double_table() {
entry:
  %old_buckets = load ptr, ptr @buckets
  %old_count = load i64, ptr @bucket_count
  %added = call i64 @llvm.umax.i64(i64 %old_count, i64 256)
  %new_count = add i64 %old_count, %added
  %new_buckets = call ptr @zeroed(i64 %new_count, i64 8)
  store ptr %new_buckets, ptr @buckets
  store i64 %new_count, ptr @bucket_count
  %nodes = call ptr @zeroed(i64 %added, i64 24)
  %end = getelementptr %node, ptr %nodes, i64 %added
  call void @GC_add_roots(ptr %nodes, ptr %end)
  br label %list
list:
  %fresh = phi ptr [ %nodes, %entry ], [ %following, %list ]
  call void @push(ptr %fresh, ptr @free_nodes)
  %following = getelementptr %node, ptr %fresh, i64 1
  %are_listed = icmp eq ptr %following, %end
  br i1 %are_listed, label %next_bucket, label %list
next_bucket:
  %index = phi i64 [ 0, %list ], [ %next_index, %next_node ]
  %are_moved = icmp eq i64 %index, %old_count
  br i1 %are_moved, label %done, label %open_bucket
open_bucket:
  %old_bucket = getelementptr ptr, ptr %old_buckets, i64 %index
  %first = load ptr, ptr %old_bucket
  %next_index = add i64 %index, 1
  br label %next_node
next_node:
  %node = phi ptr [ %first, %open_bucket ], [ %next, %move ]
  %is_end = icmp eq ptr %node, null
  br i1 %is_end, label %next_bucket, label %move
move:
  %next_cell = getelementptr %node, ptr %node, i32 0, i32 2
  %next = load ptr, ptr %next_cell
  %reference = load ptr, ptr %node
  %bucket = call ptr @bucket_of(ptr %reference)
  call void @push(ptr %node, ptr %bucket)
  br label %next_node
done:
  call void @free(ptr %old_buckets)
  ret void
}
