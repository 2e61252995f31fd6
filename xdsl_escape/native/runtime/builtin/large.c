// Objects that are too large for a block. Each is a piece of memory from `calloc`.

#include <stdlib.h>

#include "heap.h"

void trim_dead(Heap *heap, size_t kept_bytes) {
  while (heap->dead_bytes > kept_bytes) {
    Large *large = heap->dead;
    heap->dead = large->next;
    heap->dead_bytes -= large->prefix.bytes;
    free(large);
  }
}

void *take_large(Mutator *mutator, size_t bytes) {
  Heap *heap = mutator->program->heap;
  if (heap->held_bytes + bytes > heap->limit)
    return NULL;
  trim_dead(heap, heap->dead_bytes - smaller(bytes, heap->dead_bytes));
  Large *large = calloc(1, offsetof(Large, prefix) + bytes);
  if (!large)
    return NULL;
  large->prefix = (Prefix){.bytes = bytes, .is_large = true};
  if ((large->next = heap->large))
    large->next->back = &large->next;
  large->back = &heap->large;
  heap->large = large;
  heap->held_bytes += bytes;
  heap->allowance -= bytes;
  return &large->prefix;
}

static void unlist(Heap *heap, Large *large) {
  if ((*large->back = large->next))
    large->next->back = large->back;
  heap->held_bytes -= large->prefix.bytes;
}

void free_large(Heap *heap, Large *large) {
  unlist(heap, large);
  free(large);
}

void sweep_large(Heap *heap, Census *census) {
  for (Large *large = heap->large, *next; large; large = next) {
    next = large->next;
    if (large->is_marked) {
      large->is_marked = false;
      census->kept_bytes += large->prefix.bytes;
      continue;
    }
    unlist(heap, large);
    large->next = heap->dead;
    heap->dead = large;
    heap->dead_bytes += large->prefix.bytes;
  }
}
