// Which threads are in which programs.
//
// A thread leaves every program when it ends, and so do the threads that a fork leaves behind.
// The lock on the list of programs is taken before that of any program.

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector.h"

// `pthread_atfork` is only in glibc's static part, which the JIT cannot link.
__attribute__((weak)) int __register_atfork(void (*prepare)(void), void (*parent)(void),
                                            void (*child)(void), void *library);

static pthread_mutex_t programs_lock = PTHREAD_MUTEX_INITIALIZER;
static Program *programs;

static pthread_key_t thread_key;
static atomic_bool has_key;

static void vacate(Mutator *mutator) {
  retire_mutator(mutator);
  mutator->thread = NULL;
  mutator->stack_top = NULL;
  mutator->owner = NULL;
}

static void end_thread(void *thread) {
  // libc has cleared the key, but a collector may have to stop this thread while it waits here.
  pthread_setspecific(thread_key, thread);
  pthread_mutex_lock(&programs_lock);
  for (Program *program = programs; program; program = program->next) {
    Mutator *mutator = known_mutator(program);
    if (mutator) {
      pthread_mutex_lock(&program->lock);
      vacate(mutator);
      pthread_mutex_unlock(&program->lock);
    }
  }
  pthread_mutex_unlock(&programs_lock);
  pthread_setspecific(thread_key, NULL);
  free(thread);
}

static void lock_all(void) {
  pthread_mutex_lock(&programs_lock);
  for (Program *program = programs; program; program = program->next)
    pthread_mutex_lock(&program->lock);
}

static void unlock_all(void) {
  for (Program *program = programs; program; program = program->next)
    pthread_mutex_unlock(&program->lock);
  pthread_mutex_unlock(&programs_lock);
}

static void forget_other_threads(void) {
  for (Program *program = programs; program; program = program->next)
    for (Mutator *mutator = program->mutators; mutator; mutator = mutator->next)
      if (mutator->owner && mutator->thread != known_thread()) {
        // The fork may have caught that thread in the middle of using these.
        mutator->lane = (Lane){0};
        mutator->spare_zone = NULL;
        mutator->free_lists = NULL;
        vacate(mutator);
      }
  unlock_all();
}

static void create_key(void) {
  if (pthread_key_create(&thread_key, end_thread))
    return;
  if (__register_atfork)
    __register_atfork(lock_all, unlock_all, forget_other_threads, NULL);
  has_key = true;
}

Thread *known_thread(void) { return has_key ? pthread_getspecific(thread_key) : NULL; }

static NOINLINE Thread *new_thread(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_key);
  if (!has_key)
    xdsl_escape_fail("error: the process has no thread-specific key left", 0, 0);
  Thread *thread = or_fail(calloc(1, sizeof *thread), sizeof *thread);
  thread->id = pthread_self();
  thread->held_once = (uint32_t)syscall(SYS_gettid) << 10 | 1; // See monitors.c.
  pthread_attr_t attributes;
  if (!pthread_getattr_np(thread->id, &attributes)) {
    void *low;
    size_t bytes;
    pthread_attr_getstack(&attributes, &low, &bytes);
    pthread_attr_destroy(&attributes);
    thread->stack_low = low;
    thread->stack_high = thread->stack_low + bytes;
  }
  pthread_setspecific(thread_key, thread);
  return thread;
}

Thread *this_thread(void) {
  Thread *thread = known_thread();
  return thread ? thread : new_thread();
}

// Returns a mutator that this thread can find and that has no owner, or null if memory has run out.
static Mutator *vacant_mutator(Program *program) {
  if (!program->first_mutator.owner)
    return &program->first_mutator;
  _Atomic(Mutator *) *bucket = own_bucket(program);
  for (Mutator *mutator = *bucket; mutator; mutator = mutator->next_in_bucket)
    if (!mutator->owner)
      return mutator;
  Mutator *mutator = aligned_alloc(_Alignof(Mutator), sizeof *mutator);
  if (!mutator)
    return NULL;
  memset(mutator, 0, sizeof *mutator);
  mutator->program = program;
  mutator->next = program->mutators;
  mutator->next_in_bucket = *bucket;
  *bucket = program->mutators = mutator;
  return mutator;
}

Mutator *own_mutator(Program *program) {
  Mutator *mutator = known_mutator(program);
  if (mutator)
    return mutator;
  Thread *thread = this_thread();
  admit_thread();
  pthread_mutex_lock(&program->lock);
  if ((mutator = vacant_mutator(program))) {
    mutator->thread = thread;
    mutator->owner = __builtin_thread_pointer();
  }
  pthread_mutex_unlock(&program->lock);
  return or_fail(mutator, sizeof *mutator);
}

void set_stack_top(Mutator *mutator, char *top) {
  pthread_mutex_lock(&mutator->program->lock);
  mutator->stack_top = top;
  pthread_mutex_unlock(&mutator->program->lock);
}

Mutator *attach_thread(Program *program) {
  Mutator *mutator = own_mutator(program);
  if (!mutator->thread->stack_high && program->settings.collects)
    xdsl_escape_fail("error: cannot find the thread's stack; is /proc mounted?", 0, 0);
  set_stack_top(mutator, mutator->thread->stack_high);
  return mutator;
}

void list_program(Program *program) {
  program->mutators = &program->first_mutator;
  program->mutators->program = program;
  pthread_mutex_lock(&programs_lock);
  if ((program->next = programs))
    programs->back = &program->next;
  program->back = &programs;
  programs = program;
  pthread_mutex_unlock(&programs_lock);
}

void unlist_program(Program *program) {
  pthread_mutex_lock(&programs_lock);
  if ((*program->back = program->next))
    program->next->back = program->back;
  pthread_mutex_unlock(&programs_lock);
  for (Mutator *mutator = program->mutators, *next; mutator; mutator = next) {
    next = mutator->next;
    retire_mutator(mutator);
    if (mutator != &program->first_mutator)
      free(mutator);
  }
}
