// The slow paths of allocation. The fast one is in inline/late.ll.
//
// Each thread has a block to itself, and bumps a pointer through one hole of it after another. That
// needs no lock, even though a collection may interrupt it anywhere: the block stays the thread's,
// and a sweep only makes its holes larger.

#include <stdlib.h>

#include "heap.h"

// A thread skips holes only for an object of at most this size.
enum { LARGEST_SMALL = 256 };

static size_t room_in(const Lane *lane) { return lane->limit - lane->cursor; }

// Returns the start of the next cell, or the end of the block.
static char *end_of_hole(char *at, char *end) {
  const uint8_t *first = tag_of(at), *tag = first, *last = first + (end - at) / GRANULE_BYTES;
  for (uint64_t word; last - tag >= 8; tag += 8) {
    memcpy(&word, tag, 8);
    if (word) // All three targets are little-endian.
      return at + (tag - first + __builtin_ctzll(word) / 8) * GRANULE_BYTES;
  }
  while (tag < last && !*tag)
    tag++;
  return at + (tag - first) * GRANULE_BYTES;
}

static bool find_hole(Lane *lane, size_t bytes) {
  for (char *at = lane->limit; at != lane->end;) {
    uint8_t tag = *(volatile uint8_t *)tag_of(at);
    char *next = tag ? at + cell_bytes(at, tag) : end_of_hole(at, lane->end);
    if (!tag && (size_t)(next - at) >= bytes) {
      lane->cursor = at;
      lane->limit = next;
      return true;
    }
    at = next;
  }
  lane->cursor = lane->limit = lane->end;
  return false;
}

static Block *pop(Block **list) {
  Block *block = *list;
  if (block)
    *list = block->next;
  return block;
}

static Block *pop_picked_over(Heap *heap) {
  Block *block = pop(&heap->picked_over);
  if (block)
    heap->idle_bytes -= block->free_bytes;
  return block;
}

// Moves the lane to a block, and returns whether that has a hole of this size.
static bool enter_block(Lane *lane, Block *block, size_t bytes) {
  char *memory = memory_of(block);
  bool is_empty = block->free_bytes == BLOCK_BYTES;
  *lane = (Lane){memory, is_empty ? memory + BLOCK_BYTES : memory, memory + BLOCK_BYTES};
  return is_empty || find_hole(lane, bytes);
}

static void *refill_lane(Mutator *mutator, size_t bytes) {
  Heap *heap = mutator->program->heap;
  Block *block;
  while ((block = pop_picked_over(heap)) || (block = pop(&heap->recycled)) ||
         (block = take_empty_block(heap))) {
    if (enter_block(&mutator->lane, block, bytes)) {
      heap->allowance -= block->free_bytes;
      return mutator->lane.cursor;
    }
  }
  return NULL;
}

void *find_shared_hole(Mutator *mutator, size_t bytes) {
  Heap *heap = mutator->program->heap;
  Lane *lane = &heap->shared_lane;
  if (room_in(lane) >= bytes || find_hole(lane, bytes))
    return lane->cursor;
  for (;;) {
    if (lane->end && heap->collects) {
      Block *left = block_of(lane->end - 1);
      heap->idle_bytes += left->free_bytes;
      left->next = heap->picked_over;
      heap->picked_over = left;
    }
    *lane = (Lane){0};
    Block *block = heap->recycled ? pop(&heap->recycled) : take_empty_block(heap);
    if (!block)
      return NULL;
    if (enter_block(lane, block, bytes))
      return lane->cursor;
  }
}

char *cut_shared(Heap *heap, size_t bytes) {
  char *cell = heap->shared_lane.cursor;
  heap->shared_lane.cursor += bytes;
  heap->allowance -= bytes;
  block_of(cell)->free_bytes -= smaller(bytes, block_of(cell)->free_bytes);
  return cell;
}

static _Noreturn void fail_for_memory(Program *program, size_t bytes) {
  Heap *heap = program->heap;
  bool is_at_limit = heap->held_bytes + larger(bytes, BLOCK_BYTES) > heap->limit;
  pthread_mutex_unlock(&program->lock);
  if (!is_at_limit)
    xdsl_escape_fail("error: out of memory: the system refuses the heap %llu more bytes", bytes, 0);
  if (!program->settings.collects && !program->settings.heap_limit)
    xdsl_escape_fail("error: out of memory: --gc none never collects, and stops at %lld MiB; "
                     "try --gc builtin",
                     heap->limit >> 20, 0);
  xdsl_escape_fail("error: out of memory: the heap is limited to %llu bytes", heap->limit, 0);
}

void *obtain(Mutator *mutator, void *(*take)(Mutator *, size_t), size_t bytes) {
  Heap *heap = mutator->program->heap;
  // Idle holes count as spent, as nothing may come to fill them: zones cannot. But a collection may
  // leave the same holes again, so they must not use up the allowance by themselves.
  int64_t left = heap->allowance - (int64_t)smaller(heap->idle_bytes, heap->most_idle_bytes);
  bool is_due = heap->collects && left < (int64_t)bytes;
  void *memory = is_due ? NULL : take(mutator, bytes);
  if (!memory && heap->collects) {
    collect(mutator);
    memory = take(mutator, bytes);
  }
  if (!memory) {
    trim_dead(heap, 0);
    trim_blocks(heap, 0);
    memory = take(mutator, bytes);
  }
  if (!memory)
    fail_for_memory(mutator->program, bytes);
  return memory;
}

void *place_object(char *cell, size_t bytes, uint32_t type) {
  bool is_long = bytes >= TAG_LONG * GRANULE_BYTES;
  char *object = is_long ? cell + sizeof(Prefix) : cell;
  memset(cell, 0, bytes);
  if (is_long)
    ((Prefix *)cell)->bytes = bytes;
  *(uint32_t *)object = type;
  // A collection must find the cell whole once it has a tag, and must find this pointer to it.
  __asm__ volatile("" : "+r"(object) : : "memory");
  *tag_of(cell) = is_long ? TAG_LONG : bytes / GRANULE_BYTES;
  __asm__ volatile("" : "+r"(object) : : "memory");
  return object;
}

void *place_large(Mutator *mutator, size_t bytes, uint32_t type) {
  uint32_t *object = (uint32_t *)((Prefix *)obtain(mutator, take_large, bytes) + 1);
  *object = type;
  return object;
}

void count_request(Mutator *mutator) {
  Program *program = mutator->program;
  if (!program->settings.collect_every || !program->heap->collects)
    return;
  pthread_mutex_lock(&program->lock);
  if (++program->heap->requests % program->settings.collect_every == 0)
    collect(mutator);
  pthread_mutex_unlock(&program->lock);
}

static void *allocate_shared(Mutator *mutator, size_t bytes, uint32_t type) {
  Program *program = mutator->program;
  void *object;
  pthread_mutex_lock(&program->lock);
  if (bytes > LARGEST_IN_BLOCK) {
    object = place_large(mutator, bytes, type);
  } else {
    obtain(mutator, find_shared_hole, bytes);
    object = place_object(cut_shared(program->heap, bytes), bytes, type);
  }
  pthread_mutex_unlock(&program->lock);
  return object;
}

void *allocate_cell(Mutator *mutator, size_t bytes, uint32_t type) {
  Program *program = mutator->program;
  Lane *lane = &mutator->lane;
  count_request(mutator);
  if (room_in(lane) < bytes || bytes > LARGEST_IN_BLOCK) {
    // With the user's allocator the lane stays empty, so that inlined code never takes from it.
    if (bytes > LARGEST_SMALL || program->user_alloc)
      return allocate_shared(mutator, bytes, type);
    if (!find_hole(lane, bytes)) {
      pthread_mutex_lock(&program->lock);
      obtain(mutator, refill_lane, bytes);
      pthread_mutex_unlock(&program->lock);
    }
    // Inlined code makes no request, so under forced collection it gets room for only a few
    // objects.
    uint64_t period = program->settings.collect_every;
    if (period && program->heap->collects) {
      size_t spare = smaller(period - 1, 4) * GRANULE_BYTES;
      lane->limit = lane->cursor + smaller(room_in(lane), bytes + spare);
    }
  }
  char *cell = lane->cursor;
  lane->cursor += bytes;
  return place_object(cell, bytes, type);
}

void *allocate_object(Program *program, size_t bytes, uint32_t type, bool is_padded) {
  return allocate_cell(attached_mutator(program), cell_bytes_for(bytes, is_padded), type);
}

void *allocate_scanned(Program *program, size_t bytes) {
  void *buffer = calloc(1, bytes);
  if (buffer && program->heap->collects)
    add_root(program, buffer, bytes);
  return buffer;
}

void free_scanned(Program *program, void *buffer) {
  pthread_mutex_lock(&program->lock);
  table_subtract(&program->roots, buffer, SIZE_MAX);
  pthread_mutex_unlock(&program->lock);
  free(buffer);
}
