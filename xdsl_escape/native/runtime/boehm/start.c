// Starting libgc, or joining one that is running, and telling it of threads and roots.

#include <stdlib.h>

#include "libgc.h"

// libgc has had it since 8.2.
#pragma weak GC_set_markers_count

enum : size_t {
  FIRST_HEAP_BYTES = 4 << 20,
  // Each collection scans the data of Python and LLVM, some 5 MiB, so they had better be rare.
  FIRST_HEAP_BYTES_IN_PYTHON = 16 << 20,
  SMALL_HEAP_FACTOR = 8,
  MOST_SMALL_HEAP_ALLOWANCE = 32 << 20,
};

// libgc's own table of roots has a fixed size, so a hook marks from a ring of programs.
typedef struct Heap {
  struct Heap *next, *previous;
  Program *program;
} Heap;

static Heap ring = {&ring, &ring, NULL};
static GC_push_other_roots_proc earlier_hook;
static pthread_key_t registered_key;

// `GC_push_all` would abort once the mark stack is full.
static void push_range(void *, void *start, size_t bytes) {
  GC_push_all_eager(start, (char *)start + bytes);
}

static void push_held(void *, void *object, size_t) { GC_push_all_eager(&object, &object + 1); }

static void push_roots(void) {
  for (Heap *heap = ring.next; heap != &ring; heap = heap->next) {
    table_visit(&heap->program->roots, push_range, NULL);
    visit_held(heap->program, push_held, NULL);
  }
  if (earlier_hook) // libgc's own scans the stacks of threads.
    earlier_hook();
}

// These three need libgc's lock.

static void *hook_roots(void *) {
  earlier_hook = GC_get_push_other_roots();
  GC_set_push_other_roots(push_roots);
  return NULL;
}

static void *join_ring(void *given) {
  Heap *heap = given;
  heap->next = ring.next;
  heap->previous = &ring;
  return ring.next = ring.next->previous = heap;
}

static void *leave_ring(void *given) {
  Heap *heap = given;
  heap->next->previous = heap->previous;
  return heap->previous->next = heap->next;
}

// Marking is most of the cost of allocation, and a small heap can afford to do it seldom.
static void pace(GC_EventType event) {
  if (event != GC_EVENT_RECLAIM_END)
    return;
  size_t in_use = GC_get_heap_size() - GC_get_free_bytes();
  GC_set_min_bytes_allocd(smaller(SMALL_HEAP_FACTOR * in_use, MOST_SMALL_HEAP_ALLOWANCE) | 1);
}

// libgc aborts if it tries to stop a thread that has gone.
static void unregister_thread(void *) { GC_unregister_my_thread(); }

void admit_thread(void) {
  if (GC_thread_is_registered())
    return;
  struct GC_stack_base base;
  GC_get_stack_base(&base);
  GC_register_my_thread(&base);
  pthread_setspecific(registered_key, &registered_key);
}

// The settings of libgc belong to whoever starts it.
static void start_libgc(Launcher launcher) {
  // It would take the stack to be that of the process's first thread.
  struct GC_stack_base base;
  GC_get_stack_base(&base);
  GC_set_stackbottom(NULL, &base);
  if (launcher == PYTHON)
    GC_set_handle_fork(1);
  // A program that has one thread gets no more, unless GC_MARKERS asks for them.
  if (GC_set_markers_count)
    GC_set_markers_count(1);
  GC_set_warn_proc(GC_ignore_warn_proc);
  // A large heap is collected when it has doubled, and so is any heap that cannot grow.
  GC_set_free_space_divisor(2);
  GC_set_max_retries(2);
  GC_init();
  GC_set_on_collection_event(pace);
  GC_expand_hp(launcher == PYTHON ? FIRST_HEAP_BYTES_IN_PYTHON : FIRST_HEAP_BYTES);
  define_kinds();
  pthread_setspecific(registered_key, &registered_key);
}

void start_heap(Program *program) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  static bool has_started;
  const Settings *settings = &program->settings;
  if (!GC_get_all_interior_pointers())
    xdsl_escape_fail("error: the collector 'boehm' needs interior pointers, which this process has "
                     "turned off in libgc",
                     0, 0);
  // Scanning every loaded library is slow. But in Python, other users of libgc may need it.
  if (settings->launcher == RUN_COMMAND && !settings->scans_libraries)
    GC_set_no_dls(1);
  pthread_mutex_lock(&lock);
  if (!has_started) {
    pthread_key_create(&registered_key, unregister_thread);
    if (!GC_is_init_called())
      start_libgc(settings->launcher);
    GC_allow_register_threads();
    GC_call_with_alloc_lock(hook_roots, NULL);
    has_started = true;
  }
  pthread_mutex_unlock(&lock);
  Heap *heap = program->heap = or_fail(malloc(sizeof *heap), sizeof *heap);
  heap->program = program;
  GC_call_with_alloc_lock(join_ring, heap);
}

void stop_heap(Program *program) {
  GC_call_with_alloc_lock(leave_ring, program->heap);
  free(program->heap);
}
