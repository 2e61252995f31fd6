; What a built library does when its host calls it. The first call starts the runtime, and each
; thread's first call attaches that thread. To Linux, zeros are a fresh mutex.

@started = private global i32 0
@start_mutex = private global [8 x i64] zeroinitializer
@entered_key = private global i32 0

declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)

declare void @xdsl_escape_start_guest()
declare void @xdsl_escape_attach_thread()

; It is null unless the user defines it.
declare extern_weak ptr @xdsl_escape_user_alloc(i64, i32)
@xdsl_escape_allocator = external global ptr

define void @xdsl_escape_enter(ptr %register_roots) {
  %state = load atomic i32, ptr @started acquire, align 4
  %is_started = icmp ne i32 %state, 0
  br i1 %is_started, label %look, label %first
look:
  %key = load i32, ptr @entered_key
  %mark = call ptr @pthread_getspecific(i32 %key)
  %has_entered = icmp ne ptr %mark, null
  br i1 %has_entered, label %done, label %first
first:
  call void @enter_first(ptr %register_roots)
  br label %done
done:
  ret void
}

define private void @enter_first(ptr %register_roots) noinline cold {
  call i32 @pthread_mutex_lock(ptr @start_mutex)
  %state = load atomic i32, ptr @started acquire, align 4
  %is_started = icmp ne i32 %state, 0
  br i1 %is_started, label %attach, label %start
start:
  call void @xdsl_escape_start_guest()
  call void @xdsl_escape_started(ptr %register_roots)
  br label %attach
attach:
  call i32 @pthread_mutex_unlock(ptr @start_mutex)
  call void @xdsl_escape_attach_thread()
  %key = load i32, ptr @entered_key
  call i32 @pthread_setspecific(i32 %key, ptr @entered_key)
  ret void
}

; The last step of starting, which our own `main` takes too. `%register_roots` may be null.
define void @xdsl_escape_started(ptr %register_roots) {
  store ptr @xdsl_escape_user_alloc, ptr @xdsl_escape_allocator
  %has_roots = icmp ne ptr %register_roots, null
  br i1 %has_roots, label %register, label %publish
register:
  call void %register_roots()
  br label %publish
publish:
  call i32 @pthread_key_create(ptr @entered_key, ptr null)
  store atomic i32 1, ptr @started release, align 4
  ret void
}
