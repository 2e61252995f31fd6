; Small objects under libgc. Each thread has a list of free ones for each size below 256 bytes,
; scanned or not, and fills it a block at a time. A free object is zero but for its first word,
; which is the next. The collector follows those links, so a list needs only to be in a root.
;
; The JIT cannot link a thread-local variable, so a thread keeps its lists under a key. But one
; thread at a time, the first to ask, owns lists at a fixed address, which pop_object.ll inlines.

%lists = type [2 x [32 x ptr]]

; They share no cache line with the owner, which every thread reads.
@xdsl_escape_owned_lists = global %lists zeroinitializer, align 128
@xdsl_escape_lists_owner = global ptr null
@lists_key = private global i32 0

; libgc's kind for objects without references, and for those with. Zero means that there is no list.
; These start as what libgc has built in: its unscanned kind would hide the links, and its scanned
; kind skips an object's last word, which it takes to be padding.
@kinds = private global [2 x i32] [i32 0, i32 1]
@kind_padding = private global i64 8

@xdsl_escape_collect_every = external constant i64

declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)

declare ptr @GC_new_free_list()
declare i32 @GC_new_kind(ptr, i64, i32, i32)
declare ptr @GC_generic_malloc(i64, i32)
declare void @GC_generic_malloc_many(i64, i32, ptr)
declare ptr @GC_malloc_uncollectable(i64)
declare void @GC_free(ptr)

declare void @xdsl_escape_add_root(ptr, i64)
declare ptr @xdsl_escape_or_stop(ptr, i64)

define void @xdsl_escape_start_lists() {
  call i32 @pthread_key_create(ptr @lists_key, ptr @give_up_lists)
  call void @xdsl_escape_add_root(ptr @xdsl_escape_owned_lists, i64 512)
  ret void
}

; libgc aborts past a dozen new kinds, so only the runtime that started it may call this.
define void @xdsl_escape_define_kinds() {
  ; The link is scanned, and later the header in its place, but no field.
  %plain = call i32 @new_kind(i64 8, i32 0)
  store i32 %plain, ptr @kinds
  %scanned = call i32 @new_kind(i64 0, i32 1)
  %scanned_cell = getelementptr i32, ptr @kinds, i64 1
  store i32 %scanned, ptr %scanned_cell
  store i64 0, ptr @kind_padding
  ret void
}

define private i32 @new_kind(i64 %scanned_bytes, i32 %adds_size) {
  %lists = call ptr @GC_new_free_list()
  %kind = call i32 @GC_new_kind(ptr %lists, i64 %scanned_bytes, i32 %adds_size, i32 1)
  ; libgc sweeps a kind only once it has been asked for a single object of it.
  call ptr @GC_generic_malloc(i64 8, i32 %kind)
  ret i32 %kind
}

; Zeroed memory, or null if there is no list for it. If `%is_padded`, a pointer just past its end
; keeps it alive too.
define ptr @xdsl_escape_take_listed(i64 %bytes, i32 %has_references, i1 %is_padded) alwaysinline {
entry:
  %is_scanned = icmp ne i32 %has_references, 0
  %row = zext i1 %is_scanned to i64
  %kind_cell = getelementptr i32, ptr @kinds, i64 %row
  %kind = load i32, ptr %kind_cell
  %has_kind = icmp ne i32 %kind, 0
  %kind_padding = load i64, ptr @kind_padding
  %missing = sub i64 8, %kind_padding
  %padding = select i1 %is_padded, i64 %missing, i64 0
  %size = call i64 @llvm.uadd.sat.i64(i64 %bytes, i64 %padding)
  %is_small = icmp ult i64 %size, 256
  %is_listed = and i1 %has_kind, %is_small
  br i1 %is_listed, label %look, label %refuse
refuse:
  ret ptr null
look:
  %lists = call ptr @lists_of_thread()
  %column = lshr i64 %size, 3
  %list = getelementptr %lists, ptr %lists, i64 0, i64 %row, i64 %column
  %first = load volatile ptr, ptr %list
  %is_empty = icmp eq ptr %first, null
  br i1 %is_empty, label %fill, label %pop
fill:
  %needed = add i64 %size, %kind_padding
  %raised = add i64 %needed, 15
  %granules = and i64 %raised, -16
  call void @GC_generic_malloc_many(i64 %granules, i32 %kind, ptr %list)
  %given = load volatile ptr, ptr %list
  %new = call ptr @xdsl_escape_or_stop(ptr %given, i64 %bytes)
  br label %pop
pop:
  %object = phi ptr [ %first, %look ], [ %new, %fill ]
  %rest = load volatile ptr, ptr %object
  store volatile ptr %rest, ptr %list
  store volatile ptr null, ptr %object
  ret ptr %object
}

define private ptr @lists_of_thread() alwaysinline {
  %thread = call ptr @llvm.thread.pointer.p0()
  %owner = load atomic ptr, ptr @xdsl_escape_lists_owner monotonic, align 8
  %is_owner = icmp eq ptr %owner, %thread
  br i1 %is_owner, label %owned, label %look
owned:
  ret ptr @xdsl_escape_owned_lists
look:
  %key = load i32, ptr @lists_key
  %lists = call ptr @pthread_getspecific(i32 %key)
  %is_new = icmp eq ptr %lists, null
  br i1 %is_new, label %new, label %known
known:
  ret ptr %lists
new:
  %first = call ptr @first_lists(ptr %thread)
  ret ptr %first
}

define private ptr @first_lists(ptr %thread) noinline cold {
entry:
  ; Forced collections count every request, so none may take the inlined path.
  %period = load i64, ptr @xdsl_escape_collect_every
  %may_own = icmp eq i64 %period, 0
  br i1 %may_own, label %claim, label %allocate
claim:
  %attempt = cmpxchg ptr @xdsl_escape_lists_owner, ptr null, ptr %thread acquire monotonic
  %won = extractvalue { ptr, i1 } %attempt, 1
  br i1 %won, label %keep, label %allocate
allocate:
  %memory = call ptr @GC_malloc_uncollectable(i64 512)
  %new = call ptr @xdsl_escape_or_stop(ptr %memory, i64 512)
  br label %keep
keep:
  %lists = phi ptr [ @xdsl_escape_owned_lists, %claim ], [ %new, %allocate ]
  %key = load i32, ptr @lists_key
  call i32 @pthread_setspecific(i32 %key, ptr %lists)
  ret ptr %lists
}

; Runs when a thread ends.
define private void @give_up_lists(ptr %lists) {
  %is_owner = icmp eq ptr %lists, @xdsl_escape_owned_lists
  br i1 %is_owner, label %release, label %free
release:
  store atomic ptr null, ptr @xdsl_escape_lists_owner release, align 8
  ret void
free:
  call void @GC_free(ptr %lists)
  ret void
}
