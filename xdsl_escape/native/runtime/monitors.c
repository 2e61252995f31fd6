// The slow paths of re-entrant monitors. A lock word is zero, or else
//
//     owner (22 bits) | someone waits (1 bit) | depth (9 bits)
//
// The owner is a Linux thread id, which is below 2^22. Only the owner changes the depth. Once that
// field is full, further entries are counted in a record on the side. Waiting threads sleep in one
// of a few rooms, chosen by the word's address.

#include <stdlib.h>

#include "runtime.h"

// The macros of pthread.h expand to other calls in each libc, but all have these two.
void _pthread_cleanup_push(void *buffer, void (*routine)(void *), void *argument);
void _pthread_cleanup_pop(void *buffer, int execute);

enum { FULL_DEPTH = 511, SOMEONE_WAITS = 512, ROOM_COUNT = 64 };

typedef _Atomic uint32_t LockWord;

typedef struct Overflow {
  struct Overflow *next;
  LockWord *word;
  uint64_t further_entries;
} Overflow;

typedef struct Room {
  pthread_mutex_t mutex;
  pthread_cond_t condition;
  Overflow *overflows;
} Room;

static Room rooms[ROOM_COUNT]; // On Linux, zeros are a fresh mutex or condition.

static Room *room_of(LockWord *word) { return &rooms[(uintptr_t)word / 16 % ROOM_COUNT]; }

// Returns the depth field if this thread is the owner, and otherwise zero.
static uint32_t depth_held(LockWord *word, uint32_t held_once) {
  uint32_t seen = atomic_load_explicit(word, memory_order_relaxed);
  return (seen ^ held_once) <= (SOMEONE_WAITS | FULL_DEPTH) ? seen & FULL_DEPTH : 0;
}

static uint64_t *further_entries(LockWord *word) {
  Room *room = room_of(word);
  pthread_mutex_lock(&room->mutex);
  Overflow **link = &room->overflows;
  while (*link && (*link)->word != word)
    link = &(*link)->next;
  if (!*link && (*link = calloc(1, sizeof(Overflow))))
    (*link)->word = word;
  Overflow *overflow = *link;
  pthread_mutex_unlock(&room->mutex);
  or_fail(overflow, sizeof *overflow);
  return &overflow->further_entries;
}

static void leave_room(void *room) { pthread_mutex_unlock(&((Room *)room)->mutex); }

// A thread marks the word and sleeps under the room's mutex. The owner needs that mutex to release
// a marked word, and then wakes everyone, so no wake-up is lost.
static void wait_and_take(LockWord *word, uint32_t held_once) {
  Room *room = room_of(word);
  pthread_mutex_lock(&room->mutex);
  // A thread that is cancelled in its sleep takes the mutex again before it ends.
  void *cleanup[4];
  _pthread_cleanup_push(cleanup, leave_room, room);
  for (uint32_t seen = 0; !atomic_compare_exchange_strong(word, &seen, held_once); seen = 0)
    if (atomic_compare_exchange_strong(word, &seen, seen | SOMEONE_WAITS))
      pthread_cond_wait(&room->condition, &room->mutex);
  _pthread_cleanup_pop(cleanup, true);
}

static void release_and_wake(LockWord *word) {
  Room *room = room_of(word);
  pthread_mutex_lock(&room->mutex);
  *word = 0;
  pthread_cond_broadcast(&room->condition);
  pthread_mutex_unlock(&room->mutex);
}

uint32_t xdsl_escape_held_once(void) { return this_thread()->held_once; }

void xdsl_escape_lock_slowly(LockWord *word, uint32_t held_once) {
  uint32_t depth = depth_held(word, held_once);
  if (depth == 0) {
    wait_and_take(word, held_once);
  } else if (depth == FULL_DEPTH) {
    ++*further_entries(word);
  } else {
    // An object that died locked at this address may have left a count behind.
    if (depth == FULL_DEPTH - 1)
      *further_entries(word) = 0;
    atomic_fetch_add_explicit(word, 1, memory_order_relaxed);
  }
}

// Returns false if this thread does not hold the lock.
bool xdsl_escape_unlock_slowly(LockWord *word, uint32_t held_once) {
  uint32_t depth = depth_held(word, held_once);
  if (depth == 1)
    release_and_wake(word);
  else if (depth == FULL_DEPTH && *further_entries(word))
    --*further_entries(word);
  else if (depth)
    atomic_fetch_sub_explicit(word, 1, memory_order_relaxed);
  return depth;
}

// The word has been copied, and its depth field is full.
void xdsl_escape_move_further_entries(LockWord *old_word, LockWord *new_word) {
  uint64_t count = *further_entries(old_word);
  *further_entries(new_word) = count;
}
