// The built-in collector: a mark-region heap whose objects never move.
//
// The heap is a list of aligned chunks. A chunk is cut into blocks, and a block into granules. The
// first blocks of a chunk hold a tag, of one byte, for each of its granules:
//
//     granules   | Point       |    |    | Pair   | prefix | a long array ...
//     tags       | 3 | 0 | 0   | 0  | 0  | 2 | 0  | LONG   | 0 | 0 ...
//
// The invariant is that a tag is not zero exactly where a cell starts. So any address leads to its
// object or to none, which makes it safe to trace a stack, or a field that has gone stale. And a
// hole is a run of zeros past the end of a cell, so there are no free lists.
//
// A cell is an object, or a span that a zone fills with objects. Objects too large for a block come
// from `calloc`. Unless it says otherwise, a function here needs the program's lock.
#pragma once

#include <string.h>

#include "../collector.h"

enum : size_t {
  GRANULE_BYTES = 16,
  BLOCK_BYTES = 32 << 10,
  CHUNK_BYTES = 2 << 20,
  BLOCK_TAGS = BLOCK_BYTES / GRANULE_BYTES,
  CHUNK_TAGS = CHUNK_BYTES / GRANULE_BYTES,
  CHUNK_BLOCKS = CHUNK_BYTES / BLOCK_BYTES,
  FIRST_BLOCK = CHUNK_TAGS / BLOCK_BYTES,
  LARGEST_IN_BLOCK = 8 << 10,
};

// A tag below TAG_LONG is the size of its object in granules. The other cells start with a prefix.
// Marks exist only during a collection.
enum : uint8_t { TAG_LONG = 126, TAG_SPAN = 127, TAG_MARK = 128 };

// No type id has all its bits set, so no hash makes a header look like this.
enum : uint32_t { ZONE_TYPE = UINT32_MAX };

typedef struct Prefix {
  uint64_t bytes : 63; // With the prefix.
  uint64_t is_large : 1;
  struct Prefix *owned_before; // In the list of what a zone gives back when it closes.
} Prefix;

typedef struct Large {
  struct Large *next, **back;
  bool is_marked;
  _Alignas(GRANULE_BYTES) Prefix prefix;
} Large;

typedef struct Block {
  struct Block *next;
  uint32_t free_bytes;
  uint32_t long_bytes; // What the marked cells with a prefix take.
  bool is_used;
  bool is_in_lane;  // An interrupted thread will go on allocating here.
  bool is_resident; // Its pages have been touched since they were last given back.
} Block;

// It lies where the tags of the tags would.
typedef struct Chunk {
  struct Chunk *next;
  Block blocks[CHUNK_BLOCKS];
} Chunk;

_Static_assert(sizeof(Chunk) <= FIRST_BLOCK * BLOCK_TAGS, "");
_Static_assert(sizeof(Prefix) == GRANULE_BYTES && sizeof(Zone) % GRANULE_BYTES == 0, "");

// A marked object that has not been scanned.
typedef struct Grey {
  char *object;
  size_t bytes; // How much of it, from the start, is still to be scanned.
} Grey;

enum { FIRST_MARK_ENTRIES = 2048 };

typedef struct Heap {
  Chunk *chunks;
  Block *empty;
  Block *recycled;    // Blocks in which the last collection found holes.
  Block *picked_over; // Those in which the shared lane has left only small holes.
  Lane shared_lane;   // For spans, and for objects that would make a thread skip many holes.
  Large *large;
  Large *dead; // They are freed as new ones are made, so that malloc reuses their pages.
  size_t dead_bytes;

  bool collects;
  size_t limit;
  size_t held_bytes;      // Of the used blocks and the large objects.
  int64_t allowance;      // What may be allocated before the next collection.
  size_t goal;            // What will be in use once the allowance is spent.
  size_t idle_bytes;      // The holes of `picked_over`.
  size_t most_idle_bytes; // How many of those count against the allowance.
  uint64_t requests;
  Grey mark_stack[FIRST_MARK_ENTRIES];
} Heap;

// What a collection has found.
typedef struct Census {
  size_t live_bytes; // Of the program's objects.
  size_t root_bytes;
  size_t kept_bytes; // Of all cells.
} Census;

static inline Chunk *chunk_of(const void *address) {
  return (Chunk *)((uintptr_t)address & -CHUNK_BYTES);
}

static inline uint8_t *tag_of(const void *address) {
  return (uint8_t *)chunk_of(address) + (uintptr_t)address % CHUNK_BYTES / GRANULE_BYTES;
}

static inline Block *block_of(const void *address) {
  return &chunk_of(address)->blocks[(uintptr_t)address % CHUNK_BYTES / BLOCK_BYTES];
}

static inline char *memory_of(const Block *block) {
  return (char *)chunk_of(block) + (block - chunk_of(block)->blocks) * BLOCK_BYTES;
}

static inline size_t cell_bytes(const char *cell, uint8_t tag) {
  tag &= ~TAG_MARK;
  return tag < TAG_LONG ? tag * GRANULE_BYTES : ((const Prefix *)cell)->bytes;
}

// Returns the size of the cell for an object. One that no machine could hold stays so.
static inline size_t cell_bytes_for(size_t bytes, bool is_padded) {
  size_t rounded = (smaller(bytes, 1ul << 60) + is_padded + GRANULE_BYTES - 1) & -GRANULE_BYTES;
  return rounded < TAG_LONG * GRANULE_BYTES ? rounded : rounded + sizeof(Prefix);
}

static inline Large *large_of(Prefix *prefix) {
  return (Large *)((char *)prefix - offsetof(Large, prefix));
}

#define FOR_EACH_BLOCK(block, chunk)                                                               \
  for (Block *block = (chunk)->blocks + FIRST_BLOCK; block < (chunk)->blocks + CHUNK_BLOCKS;       \
       block++)

// blocks.c

// Returns null at the limit, or if the system has no more.
Block *take_empty_block(Heap *heap);
// Its tags must be zero.
void return_block(Heap *heap, Block *block);
// Lists the empty blocks anew, and gives the system those beyond so many bytes.
void trim_blocks(Heap *heap, size_t kept_bytes);
void unmap_chunks(Heap *heap);

// large.c

// Returns a zeroed cell, or null.
void *take_large(Mutator *mutator, size_t bytes);
void free_large(Heap *heap, Large *large);
void sweep_large(Heap *heap, Census *census);
void trim_dead(Heap *heap, size_t kept_bytes);

// allocate.c

// Calls `take`, and collects first if that is due or helps. If it fails, it has released the lock.
void *obtain(Mutator *mutator, void *(*take)(Mutator *, size_t), size_t bytes);
// Gives the shared lane a hole of that size, and returns its cursor or null.
void *find_shared_hole(Mutator *mutator, size_t bytes);
// Takes the start of the shared lane's hole.
char *cut_shared(Heap *heap, size_t bytes);
// Makes an object in free memory that the caller owns, and returns it. It needs no lock.
void *place_object(char *cell, size_t bytes, uint32_t type);
void *place_large(Mutator *mutator, size_t bytes, uint32_t type);
// Call these two without the lock. The second collects when `collect_every` says so.
void *allocate_cell(Mutator *mutator, size_t bytes, uint32_t type);
void count_request(Mutator *mutator);

// collect.c

void collect(Mutator *collecting);

// world.c

// The other threads that are in the program are interrupted between these two calls. Meanwhile
// nothing may take a lock that one of them could hold, such as that of malloc.
void stop_world(Mutator *collecting);
void resume_world(Mutator *collecting);

static inline bool is_interrupted(const Mutator *mutator, const Mutator *collecting) {
  return mutator != collecting && mutator->stack_top;
}

static inline bool is_own_stack(const Thread *thread, const char *address) {
  return !thread->stack_high || (address >= thread->stack_low && address < thread->stack_high);
}

// lookup.c

// Tells which addresses are in the heap. It lasts for one collection.
typedef struct HeapIndex {
  uintptr_t first_chunk, chunk_range; // In units of chunks.
  bool *is_chunk;
  Large **large; // In order of address.
  size_t large_count;
  uintptr_t first_large, large_range;
} HeapIndex;

// Returns false if memory has run out.
bool build_index(Heap *heap, HeapIndex *index);
void free_index(HeapIndex *index);
// These return null if the address is in no such thing. The first two need one in a block.
char *object_cell_around(const char *address);
char *span_around(const char *address);
Large *large_around(Large *const *sorted, size_t count, const char *address);

static inline bool is_in_block(const HeapIndex *index, const char *address) {
  uintptr_t chunk = (uintptr_t)address / CHUNK_BYTES - index->first_chunk;
  return chunk < index->chunk_range && index->is_chunk[chunk] &&
         (uintptr_t)address % CHUNK_BYTES >= CHUNK_TAGS;
}

// mark.c

// Returns false if memory ran out, so that the marks are incomplete.
bool mark_heap(Mutator *collecting, char *stack_bottom, const HeapIndex *index, Census *census);

// sweep.c

void sweep_heap(Mutator *collecting, Census *census);
void clear_marks(Heap *heap);

// verify.c

// Checks the marked heap, and fills what is about to be freed with garbage.
void verify_marked(Program *program, const HeapIndex *index);
void verify_swept(Program *program);
