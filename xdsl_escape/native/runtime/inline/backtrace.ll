; Keeps the list of a thread's calls. See backtrace.c.
;
; The accesses are volatile, since the allocator and a signal handler read the list unknown to LLVM.

; The `CallRecord` of runtime.h: the caller's record, and the site.
%call_record = type { ptr, ptr }

declare nonnull ptr @xdsl_escape_newest_record() nounwind willreturn speculatable memory(none)

define void @xdsl_escape_push_record(ptr %record, ptr %site) alwaysinline {
  %newest = call ptr @xdsl_escape_newest_record()
  %caller = load volatile ptr, ptr %newest
  store volatile ptr %caller, ptr %record
  %site_field = getelementptr inbounds %call_record, ptr %record, i32 0, i32 1
  store volatile ptr %site, ptr %site_field
  store volatile ptr %record, ptr %newest
  ret void
}

define void @xdsl_escape_pop_record(ptr %record) alwaysinline {
  %newest = call ptr @xdsl_escape_newest_record()
  %caller = load volatile ptr, ptr %record
  store volatile ptr %caller, ptr %newest
  ret void
}
