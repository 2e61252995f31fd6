; The slow paths of re-entrant monitors. A lock word is zero, or else
;
;     owner (22 bits) | someone waits (1 bit) | depth (9 bits)
;
; The owner is a Linux thread id, which is below 2^22. Only the owner changes the depth. At 511 the
; field is full, and further entries are counted in a record on the side. Waiting threads sleep in
; one of 64 rooms, chosen by the word's address. To Linux, zeros are a fresh mutex or condition.

%room = type { [8 x i64], [8 x i64], ptr } ; a mutex, a condition, the first record
%record = type { ptr, ptr, i64 }           ; the next record, the lock word, further entries

@rooms = private global [64 x %room] zeroinitializer
@thread_key = private global i32 0

declare i32 @gettid()
declare ptr @malloc(i64)
declare i32 @pthread_key_create(ptr, ptr)
declare ptr @pthread_getspecific(i32)
declare i32 @pthread_setspecific(i32, ptr)
declare i32 @pthread_mutex_lock(ptr)
declare i32 @pthread_mutex_unlock(ptr)
declare i32 @pthread_cond_wait(ptr, ptr)
declare i32 @pthread_cond_broadcast(ptr)
declare void @_pthread_cleanup_push(ptr, ptr, ptr)
declare void @_pthread_cleanup_pop(ptr, i32)

declare ptr @xdsl_escape_or_stop(ptr, i64)

define void @xdsl_escape_start_monitors() {
  call i32 @pthread_key_create(ptr @thread_key, ptr null)
  ret void
}

; The word of a lock that this thread holds once and nobody waits for. The JIT cannot link a
; thread-local variable, so it is kept under a key.
define i32 @xdsl_escape_held_once() {
  %key = load i32, ptr @thread_key
  %cached = call ptr @pthread_getspecific(i32 %key)
  %is_new = icmp eq ptr %cached, null
  br i1 %is_new, label %new, label %known
known:
  %known_word = ptrtoint ptr %cached to i32
  ret i32 %known_word
new:
  %id = call i32 @gettid()
  %owner = shl i32 %id, 10
  %new_word = or i32 %owner, 1
  %to_cache = inttoptr i32 %new_word to ptr
  call i32 @pthread_setspecific(i32 %key, ptr %to_cache)
  ret i32 %new_word
}

define void @xdsl_escape_lock_slowly(ptr %word, i32 %held_once) {
  %depth = call i32 @depth_held(ptr %word, i32 %held_once)
  switch i32 %depth, label %deepen [
    i32 0, label %wait
    i32 510, label %fill
    i32 511, label %overflow
  ]
wait:
  call void @wait_and_take(ptr %word, i32 %held_once)
  ret void
fill:
  ; An object that died locked at this address may have left a count behind.
  %stale = call ptr @further_entries(ptr %word)
  store i64 0, ptr %stale
  br label %deepen
deepen:
  atomicrmw add ptr %word, i32 1 monotonic
  ret void
overflow:
  %further = call ptr @further_entries(ptr %word)
  %before = load i64, ptr %further
  %after = add i64 %before, 1
  store i64 %after, ptr %further
  ret void
}

define i1 @xdsl_escape_unlock_slowly(ptr %word, i32 %held_once) {
  %depth = call i32 @depth_held(ptr %word, i32 %held_once)
  switch i32 %depth, label %shallower [
    i32 0, label %not_held
    i32 1, label %release
    i32 511, label %full
  ]
not_held:
  ret i1 false
release:
  %room = call ptr @room_of(ptr %word)
  %condition = getelementptr %room, ptr %room, i32 0, i32 1
  call i32 @pthread_mutex_lock(ptr %room)
  store atomic i32 0, ptr %word release, align 4
  call i32 @pthread_cond_broadcast(ptr %condition)
  call i32 @pthread_mutex_unlock(ptr %room)
  ret i1 true
full:
  %further = call ptr @further_entries(ptr %word)
  %before = load i64, ptr %further
  %has_none = icmp eq i64 %before, 0
  br i1 %has_none, label %shallower, label %overflowed
overflowed:
  %after = sub i64 %before, 1
  store i64 %after, ptr %further
  ret i1 true
shallower:
  atomicrmw sub ptr %word, i32 1 monotonic
  ret i1 true
}

; The word has been copied, and its depth field is full.
define void @xdsl_escape_move_further_entries(ptr %old_word, ptr %new_word) {
  %old = call ptr @further_entries(ptr %old_word)
  %new = call ptr @further_entries(ptr %new_word)
  %count = load i64, ptr %old
  store i64 %count, ptr %new
  ret void
}

; The depth field if this thread is the owner, and otherwise zero.
define private i32 @depth_held(ptr %word, i32 %held_once) {
  %seen = load atomic i32, ptr %word monotonic, align 4
  %difference = xor i32 %seen, %held_once
  %is_mine = icmp ult i32 %difference, 1024
  %depth = and i32 %seen, 511
  %held = select i1 %is_mine, i32 %depth, i32 0
  ret i32 %held
}

; A thread marks the word and sleeps under the room's mutex. The owner needs that mutex to release
; a marked word, and then wakes everyone, so no wake-up is lost.
define private void @wait_and_take(ptr %word, i32 %held_once) {
  %cleanup = alloca [4 x ptr]
  %room = call ptr @room_of(ptr %word)
  %condition = getelementptr %room, ptr %room, i32 0, i32 1
  call i32 @pthread_mutex_lock(ptr %room)
  ; A thread that is cancelled in its sleep takes the mutex again before it ends.
  call void @_pthread_cleanup_push(ptr %cleanup, ptr @pthread_mutex_unlock, ptr %room)
  br label %try
try:
  %attempt = cmpxchg ptr %word, i32 0, i32 %held_once acquire monotonic
  %won = extractvalue { i32, i1 } %attempt, 1
  br i1 %won, label %done, label %mark
mark:
  %seen = extractvalue { i32, i1 } %attempt, 0
  %marked = or i32 %seen, 512
  %marking = cmpxchg ptr %word, i32 %seen, i32 %marked monotonic monotonic
  %is_marked = extractvalue { i32, i1 } %marking, 1
  br i1 %is_marked, label %sleep, label %try
sleep:
  call i32 @pthread_cond_wait(ptr %condition, ptr %room)
  br label %try
done:
  call void @_pthread_cleanup_pop(ptr %cleanup, i32 1)
  ret void
}

; Where the entries past a full depth field are counted.
define private ptr @further_entries(ptr %word) {
entry:
  %room = call ptr @room_of(ptr %word)
  %head = getelementptr %room, ptr %room, i32 0, i32 2
  call i32 @pthread_mutex_lock(ptr %room)
  br label %next
next:
  %link = phi ptr [ %head, %entry ], [ %candidate, %compare ]
  %candidate = load ptr, ptr %link
  %at_end = icmp eq ptr %candidate, null
  br i1 %at_end, label %append, label %compare
compare:
  %key_cell = getelementptr %record, ptr %candidate, i32 0, i32 1
  %key = load ptr, ptr %key_cell
  %matches = icmp eq ptr %key, %word
  br i1 %matches, label %found, label %next
append:
  %new = call ptr @malloc(i64 24)
  %has_failed = icmp eq ptr %new, null
  br i1 %has_failed, label %found, label %fill
fill:
  %contents = insertvalue %record zeroinitializer, ptr %word, 1
  store %record %contents, ptr %new
  store ptr %new, ptr %link
  br label %found
found:
  %record = phi ptr [ %candidate, %compare ], [ null, %append ], [ %new, %fill ]
  call i32 @pthread_mutex_unlock(ptr %room)
  ; A host outlives this failure, so it must come after the mutex is released.
  %checked = call ptr @xdsl_escape_or_stop(ptr %record, i64 24)
  %count = getelementptr %record, ptr %checked, i32 0, i32 2
  ret ptr %count
}

define private ptr @room_of(ptr %word) {
  %address = ptrtoint ptr %word to i64
  %granule = lshr i64 %address, 4
  %index = and i64 %granule, 63
  %room = getelementptr %room, ptr @rooms, i64 %index
  ret ptr %room
}
