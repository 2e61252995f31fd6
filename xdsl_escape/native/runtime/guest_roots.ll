; The globals of the programs in a host, as roots of libgc. Its own table of roots has a fixed size,
; and it aborts when that is full. So we keep a ring of ranges, and mark from them in its hook.

%range = type { ptr, ptr, ptr, ptr } ; next, previous, start, end

@ring = private global %range { ptr @ring, ptr @ring, ptr null, ptr null }
@earlier_hook = private global ptr null

declare ptr @GC_get_push_other_roots()
declare void @GC_set_push_other_roots(ptr)
declare void @GC_push_all_eager(ptr, ptr)

; Call each of these with libgc's lock held.

define ptr @xdsl_escape_hook_roots(ptr %unused) {
  %earlier = call ptr @GC_get_push_other_roots()
  store ptr %earlier, ptr @earlier_hook
  call void @GC_set_push_other_roots(ptr @push_roots)
  ret ptr null
}

define ptr @xdsl_escape_link_roots(ptr %range) {
  %next = load ptr, ptr @ring
  call void @join(ptr %range, ptr %next)
  call void @join(ptr @ring, ptr %range)
  ret ptr null
}

define ptr @xdsl_escape_unlink_roots(ptr %range) {
  %next = load ptr, ptr %range
  %previous_cell = getelementptr %range, ptr %range, i32 0, i32 1
  %previous = load ptr, ptr %previous_cell
  call void @join(ptr %previous, ptr %next)
  ret ptr null
}

define private void @join(ptr %first, ptr %second) {
  store ptr %second, ptr %first
  %previous_cell = getelementptr %range, ptr %second, i32 0, i32 1
  store ptr %first, ptr %previous_cell
  ret void
}

define private void @push_roots() {
entry:
  br label %next
next:
  %latest = phi ptr [ @ring, %entry ], [ %range, %push ]
  %range = load ptr, ptr %latest
  %at_end = icmp eq ptr %range, @ring
  br i1 %at_end, label %chain, label %push
push:
  %fields = load %range, ptr %range
  %start = extractvalue %range %fields, 2
  %end = extractvalue %range %fields, 3
  ; `GC_push_all` would abort once the mark stack is full.
  call void @GC_push_all_eager(ptr %start, ptr %end)
  br label %next
chain:
  ; libgc's own hook scans the stacks of threads.
  %earlier = load ptr, ptr @earlier_hook
  %has_earlier = icmp ne ptr %earlier, null
  br i1 %has_earlier, label %call, label %done
call:
  call void %earlier()
  br label %done
done:
  ret void
}
