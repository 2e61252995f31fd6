// A heap's life: its start, its collections and their pace, and its end.

#include <link.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "heap.h"

enum : size_t {
  // A program that keeps little goes round in memory that stays in the cache.
  LEAST_ALLOWANCE = 3 << 20,
  // Marking is most of the cost, and a small heap can afford to do it seldom.
  SMALL_HEAP_FACTOR = 16,
  MOST_SMALL_HEAP_ALLOWANCE = 28 << 20,
  MOST_UNCOLLECTED_BYTES = 8ul << 30,
  WIPED_STACK_BYTES = 4 << 10,
};

// The default stops a runaway program before the kernel kills anything.
static size_t default_limit(bool collects) {
  size_t physical = (size_t)get_phys_pages() * getpagesize();
  size_t limit = collects ? physical / 4 * 3 : smaller(physical / 2, MOST_UNCOLLECTED_BYTES);
  return limit >> 20 << 20;
}

static void allow(Heap *heap, size_t used_bytes, size_t allowance) {
  heap->allowance = allowance;
  heap->goal = used_bytes + allowance;
  heap->most_idle_bytes = allowance / 2;
}

void start_heap(Program *program) {
  const Settings *settings = &program->settings;
  Heap *heap = program->heap = or_fail(malloc(sizeof *heap), sizeof *heap);
  memset(heap, 0, offsetof(Heap, mark_stack));
  // The objects of the user's allocator may refer to ours, and cannot be traced.
  heap->collects = settings->collects && !program->user_alloc;
  heap->limit = settings->heap_limit ? settings->heap_limit : default_limit(settings->collects);
  allow(heap, 0, LEAST_ALLOWANCE);
}

void stop_heap(Program *program) {
  Heap *heap = program->heap;
  while (heap->large)
    free_large(heap, heap->large);
  trim_dead(heap, 0);
  unmap_chunks(heap);
  free(heap);
}

// The next thread in this mutator goes on with its lane and its spare zones.
void retire_mutator(Mutator *) {}

// A large heap is collected when it has doubled.
static size_t allowance_after(const Census *census) {
  size_t work = census->kept_bytes + census->root_bytes;
  size_t generous = smaller(SMALL_HEAP_FACTOR * work, MOST_SMALL_HEAP_ALLOWANCE);
  return larger(larger(work, generous), LEAST_ALLOWANCE);
}

static uint64_t nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ul + now.tv_nsec;
}

typedef struct Collection {
  Mutator *collecting;
  char *stack_bottom;
  HeapIndex index;
  Census census;
  bool is_complete;
} Collection;

static int mark_and_sweep(struct dl_phdr_info *, size_t, void *given) {
  Collection *collection = given;
  Mutator *collecting = collection->collecting;
  Program *program = collecting->program;
  bool verifies = program->settings.collect_every;
  stop_world(collecting);
  collection->is_complete =
      mark_heap(collecting, collection->stack_bottom, &collection->index, &collection->census);
  if (collection->is_complete) {
    if (verifies)
      verify_marked(program, &collection->index);
    sweep_heap(collecting, &collection->census);
  } else {
    clear_marks(program->heap);
  }
  if (verifies)
    verify_swept(program);
  resume_world(collecting);
  return 1;
}

static void report(Counters *counters, const Census *census, size_t used_bytes, uint64_t pause) {
  counters->collections++;
  counters->collected_bytes += used_bytes - smaller(used_bytes, census->kept_bytes);
  counters->peak_live_bytes = larger(counters->peak_live_bytes, census->live_bytes);
  counters->pause_nanoseconds += pause;
}

static NOINLINE void collect_below(Mutator *collecting, char *stack_bottom) {
  Program *program = collecting->program;
  Heap *heap = program->heap;
  uint64_t start = nanoseconds();
  Collection collection = {.collecting = collecting, .stack_bottom = stack_bottom};
  size_t used_bytes = heap->goal - heap->allowance;
  trim_dead(heap, 0);
  if (build_index(heap, &collection.index)) {
    // Inside this call, no library comes or goes, and no stopped thread has the loader's lock.
    if (program->settings.scans_libraries)
      dl_iterate_phdr(mark_and_sweep, &collection);
    else
      mark_and_sweep(NULL, 0, &collection);
  }
  free_index(&collection.index);
  if (!collection.is_complete) {
    allow(heap, used_bytes, larger(heap->held_bytes / 8, LEAST_ALLOWANCE));
    return;
  }
  allow(heap, collection.census.kept_bytes, allowance_after(&collection.census));
  size_t headroom = heap->limit - heap->held_bytes;
  trim_dead(heap, smaller(heap->allowance, headroom));
  // It keeps more than the next cycle needs, so that a heap which wavers is not mapped again.
  trim_blocks(heap, smaller(2 * heap->allowance, headroom));
  if (program->settings.counters)
    report(program->settings.counters, &collection.census, used_bytes, nanoseconds() - start);
}

static NOINLINE char *below_caller(void) {
  char *frame = __builtin_frame_address(0);
  __asm__ volatile("" : "+r"(frame));
  return frame;
}

// What the collector and dead frames have left here would show through the gaps of later frames.
static NOINLINE void wipe_stack(void) {
  char dead[WIPED_STACK_BYTES] = {0};
  __asm__ volatile("" : : "r"(dead) : "memory");
}

NOINLINE void collect(Mutator *collecting) {
  __builtin_unwind_init(); // It puts the registers of the callers in this frame.
  char *stack_bottom = below_caller();
  if (!is_own_stack(collecting->thread, stack_bottom)) {
    pthread_mutex_unlock(&collecting->program->lock);
    xdsl_escape_fail("error: cannot collect on a stack that is not the thread's own", 0, 0);
  }
  collect_below(collecting, stack_bottom);
  wipe_stack();
  __asm__ volatile("" : : : "memory"); // A tail call would give the frame up too early.
}
