// Taking chunks from the system, and giving their blocks back.

#include <sys/mman.h>
#include <unistd.h>

#include "heap.h"

// Linux has had it since 6.1, and an older one refuses it.
enum { COLLAPSE_TO_HUGE_PAGES = 25 };

static Chunk *map_chunk(void) {
  char *mapped =
      mmap(NULL, 2 * CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return NULL;
  // The higher choice adjoins the chunk before, so the kernel can merge their mappings.
  char *chunk = (char *)chunk_of(mapped + CHUNK_BYTES);
  munmap(mapped, chunk - mapped);
  if (chunk < mapped + CHUNK_BYTES)
    munmap(chunk + CHUNK_BYTES, mapped + CHUNK_BYTES - chunk);
  return (Chunk *)chunk;
}

static bool add_chunk(Heap *heap) {
  trim_dead(heap, 0);
  Chunk *chunk = map_chunk();
  if (!chunk)
    return false;
  // A heap that outgrows one chunk asks for huge pages, which spare it faults and TLB misses.
  if (heap->chunks)
    madvise(chunk, CHUNK_BYTES, MADV_HUGEPAGE);
  if (heap->chunks && !heap->chunks->next)
    madvise(heap->chunks, CHUNK_BYTES, COLLAPSE_TO_HUGE_PAGES);
  chunk->next = heap->chunks;
  heap->chunks = chunk;
  for (size_t i = CHUNK_BLOCKS; i-- > FIRST_BLOCK;) {
    chunk->blocks[i].next = heap->empty;
    heap->empty = &chunk->blocks[i];
  }
  return true;
}

Block *take_empty_block(Heap *heap) {
  if (heap->held_bytes + BLOCK_BYTES > heap->limit || (!heap->empty && !add_chunk(heap)))
    return NULL;
  Block *block = heap->empty;
  heap->empty = block->next;
  heap->held_bytes += BLOCK_BYTES;
  *block = (Block){.free_bytes = BLOCK_BYTES, .is_used = true, .is_resident = true};
  return block;
}

void return_block(Heap *heap, Block *block) {
  block->is_used = false;
  block->next = heap->empty;
  heap->empty = block;
  heap->held_bytes -= BLOCK_BYTES;
}

static bool is_unused(Chunk *chunk) {
  FOR_EACH_BLOCK(block, chunk) {
    if (block->is_used)
      return false;
  }
  return true;
}

void trim_blocks(Heap *heap, size_t kept_bytes) {
  bool can_discard = (size_t)getpagesize() <= BLOCK_BYTES;
  // Resident blocks come first, so that no new page is touched while an old one is free.
  Block **resident_end = &heap->empty, *untouched = NULL;
  size_t resident_bytes = 0;
  for (Chunk **link = &heap->chunks, *chunk; (chunk = *link);) {
    if (resident_bytes >= kept_bytes && is_unused(chunk)) {
      *link = chunk->next;
      munmap(chunk, CHUNK_BYTES);
      continue;
    }
    bool is_surplus = resident_bytes >= kept_bytes && can_discard;
    FOR_EACH_BLOCK(block, chunk) {
      if (block->is_used)
        continue;
      if (block->is_resident && is_surplus)
        block->is_resident = madvise(memory_of(block), BLOCK_BYTES, MADV_DONTNEED) != 0;
      if (block->is_resident) {
        resident_bytes += BLOCK_BYTES;
        *resident_end = block;
        resident_end = &block->next;
      } else {
        block->next = untouched;
        untouched = block;
      }
    }
    link = &chunk->next;
  }
  *resident_end = untouched;
}

void unmap_chunks(Heap *heap) {
  for (Chunk *chunk = heap->chunks, *next; chunk; chunk = next) {
    next = chunk->next;
    munmap(chunk, CHUNK_BYTES);
  }
}
