; The Boehm-Demers-Weiser collector, from the system's libgc.

; Defined by the host. Unless it is zero, a collection is forced after that many requests.
@xdsl_escape_collect_every = external constant i64
@requests = private global i64 0
; A thread has the key's own address here if we must detach it, and that of `@requests` if
; somebody else has attached it.
@attached_key = private global i32 0

; The user's `xdsl_escape_user_alloc`, if there is one. The JIT cannot link a weak symbol.
@xdsl_escape_allocator = global ptr null

declare void @free(ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)

declare void @GC_set_stackbottom(ptr, ptr)
declare void @GC_set_warn_proc(ptr)
declare void @GC_ignore_warn_proc(ptr, i64)
declare void @GC_init()
declare i32 @GC_is_init_called()
declare void @GC_allow_register_threads()
declare i32 @GC_get_stack_base(ptr)
declare i32 @GC_thread_is_registered()
declare i32 @GC_register_my_thread(ptr)
declare i32 @GC_unregister_my_thread()
declare i32 @GC_expand_hp(i64)
declare void @GC_set_free_space_divisor(i64)
declare void @GC_set_max_retries(i64)
declare void @GC_set_min_bytes_allocd(i64)
declare void @GC_set_on_collection_event(ptr)
declare i64 @GC_get_heap_size()
declare i64 @GC_get_free_bytes()
declare ptr @GC_malloc(i64)
declare ptr @GC_malloc_atomic(i64)
declare ptr @GC_malloc_uncollectable(i64)
declare ptr @GC_base(ptr)
declare void @GC_free(ptr)
declare void @GC_add_roots(ptr, ptr)
declare void @GC_gcollect()

declare ptr @xdsl_escape_or_stop(ptr, i64)
declare void @xdsl_escape_start_lists()
declare void @xdsl_escape_define_kinds()
declare ptr @xdsl_escape_take_listed(i64, i32, i1)

; A null `%stack_bottom` means that the process is a host's, whose threads will attach.
define void @xdsl_escape_start_heap(ptr %stack_bottom) {
  %stack_base = alloca [2 x ptr]
  store ptr %stack_bottom, ptr %stack_base
  call i32 @pthread_key_create(ptr @attached_key, ptr @detach)
  %is_guest = icmp eq ptr %stack_bottom, null
  %started = call i32 @GC_is_init_called()
  %is_first = icmp eq i32 %started, 0
  br i1 %is_first, label %first, label %join
first:
  br i1 %is_guest, label %find_stack, label %start
find_stack:
  call i32 @GC_get_stack_base(ptr %stack_base)
  br label %start
start:
  ; The collector would take the stack to be that of the process's first thread.
  call void @GC_set_stackbottom(ptr null, ptr %stack_base)
  call void @GC_set_warn_proc(ptr @GC_ignore_warn_proc)
  ; A large heap is collected when it has doubled, and so is any heap that cannot grow.
  call void @GC_set_free_space_divisor(i64 2)
  call void @GC_set_max_retries(i64 2)
  call void @GC_init()
  call void @GC_set_on_collection_event(ptr @pace)
  call i32 @GC_expand_hp(i64 4194304)
  call void @xdsl_escape_define_kinds()
  br i1 %is_guest, label %open, label %done
open:
  call void @GC_allow_register_threads()
  call void @detach_when_thread_ends()
  br label %done
join:
  call void @GC_allow_register_threads()
  call void @xdsl_escape_attach_thread()
  br label %done
done:
  call void @xdsl_escape_start_lists()
  ret void
}

; Marking is most of the cost of allocation, and a small heap can afford to do it seldom. So the
; next collection waits for 8 times the bytes that this one left in use, or 32 MiB if that is less.
define private void @pace(i32 %event) {
  %is_over = icmp eq i32 %event, 4 ; GC_EVENT_RECLAIM_END
  br i1 %is_over, label %measure, label %done
measure:
  %heap = call i64 @GC_get_heap_size()
  %free = call i64 @GC_get_free_bytes()
  %in_use = sub i64 %heap, %free
  %wanted = mul i64 %in_use, 8
  %capped = call i64 @llvm.umin.i64(i64 %wanted, i64 33554432)
  %positive = or i64 %capped, 1
  call void @GC_set_min_bytes_allocd(i64 %positive)
  br label %done
done:
  ret void
}

; Has the collector stop this thread and scan its stack, from now until it ends. Each callback
; comes here, so only a thread's first call takes the collector's lock.
define void @xdsl_escape_attach_thread() {
  %stack_base = alloca [2 x ptr]
  %key = load i32, ptr @attached_key
  %mark = call ptr @pthread_getspecific(i32 %key)
  %is_known = icmp ne ptr %mark, null
  br i1 %is_known, label %done, label %ask
ask:
  %registered = call i32 @GC_thread_is_registered()
  %is_new = icmp eq i32 %registered, 0
  br i1 %is_new, label %attach, label %remember
remember:
  call i32 @pthread_setspecific(i32 %key, ptr @requests)
  br label %done
attach:
  call i32 @GC_get_stack_base(ptr %stack_base)
  call i32 @GC_register_my_thread(ptr %stack_base)
  call void @detach_when_thread_ends()
  br label %done
done:
  ret void
}

; The collector aborts if it tries to stop a thread that has gone.
define private void @detach_when_thread_ends() {
  %key = load i32, ptr @attached_key
  call i32 @pthread_setspecific(i32 %key, ptr @attached_key)
  ret void
}

define private void @detach(ptr %mark) {
  %is_ours = icmp eq ptr %mark, @attached_key
  br i1 %is_ours, label %detach, label %done
detach:
  call i32 @GC_unregister_my_thread()
  br label %done
done:
  ret void
}

define private void @collect_if_due() alwaysinline {
  %period = load i64, ptr @xdsl_escape_collect_every
  %is_forced = icmp ne i64 %period, 0
  br i1 %is_forced, label %count, label %done
count:
  %earlier = atomicrmw add ptr @requests, i64 1 monotonic
  %phase = urem i64 %earlier, %period
  %is_due = icmp eq i64 %phase, 0
  br i1 %is_due, label %collect, label %done
collect:
  call void @GC_gcollect()
  br label %done
done:
  ret void
}

; For an instance of a class, when pop_object.ll has none to give.
define ptr @xdsl_escape_alloc_object_slowly(i64 %bytes, i32 %has_references) {
  %allocator = load ptr, ptr @xdsl_escape_allocator
  %is_replaced = icmp ne ptr %allocator, null
  br i1 %is_replaced, label %other, label %ours
ours:
  %listed = call ptr @xdsl_escape_take_listed(i64 %bytes, i32 %has_references, i1 false)
  %is_listed = icmp ne ptr %listed, null
  br i1 %is_listed, label %small, label %other
small:
  call void @collect_if_due()
  ret ptr %listed
other:
  %object = call ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references)
  ret ptr %object
}

; It pads, since a loop over an array may keep only a pointer to its end.
define ptr @xdsl_escape_alloc(i64 %bytes, i32 %has_references) noinline {
  %allocator = load ptr, ptr @xdsl_escape_allocator
  %is_replaced = icmp ne ptr %allocator, null
  br i1 %is_replaced, label %theirs, label %ours
theirs:
  %given = call ptr %allocator(i64 %bytes, i32 signext %has_references)
  %their_object = call ptr @xdsl_escape_or_stop(ptr %given, i64 %bytes)
  ret ptr %their_object
ours:
  call void @collect_if_due()
  %listed = call ptr @xdsl_escape_take_listed(i64 %bytes, i32 %has_references, i1 true)
  %is_listed = icmp ne ptr %listed, null
  br i1 %is_listed, label %small, label %other
small:
  ret ptr %listed
other:
  %is_scanned = icmp ne i32 %has_references, 0
  br i1 %is_scanned, label %scanned, label %plain
scanned:
  %cleared = call ptr @GC_malloc(i64 %bytes)
  %scanned_object = call ptr @xdsl_escape_or_stop(ptr %cleared, i64 %bytes)
  ret ptr %scanned_object
plain:
  %dirty = call ptr @GC_malloc_atomic(i64 %bytes)
  %plain_object = call ptr @xdsl_escape_or_stop(ptr %dirty, i64 %bytes)
  call void @llvm.memset.p0.i64(ptr %plain_object, i8 0, i64 %bytes, i1 false)
  ret ptr %plain_object
}

; Zeroed memory that the collector scans and never frees.
define ptr @xdsl_escape_alloc_scanned(i64 %bytes) {
  call void @collect_if_due()
  %memory = call ptr @GC_malloc_uncollectable(i64 %bytes)
  ret ptr %memory
}

; A buffer that C has handed over is from `malloc`, whatever it holds.
define void @xdsl_escape_free_scanned(ptr %memory) {
  %base = call ptr @GC_base(ptr %memory)
  %is_foreign = icmp eq ptr %base, null
  %free = select i1 %is_foreign, ptr @free, ptr @GC_free
  call void %free(ptr %memory)
  ret void
}

; The collector aborts past a few thousand ranges, but joins those with one start. So each starts
; at its page.
define void @xdsl_escape_add_root(ptr %start, i64 %bytes) {
  %address = ptrtoint ptr %start to i64
  %page_address = and i64 %address, -4096
  %page = inttoptr i64 %page_address to ptr
  %end = getelementptr i8, ptr %start, i64 %bytes
  call void @GC_add_roots(ptr %page, ptr %end)
  ret void
}
