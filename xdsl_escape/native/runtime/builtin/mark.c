// Marking all that the roots reach.
//
// Any word of a root may be a reference. In an object, only the words that its type map names may
// be. Either kind is looked up before it is followed, so it may point into an object, to a stack,
// to memory that a zone has given back, or anywhere else.
//
// Each marked object has been scanned or is on the mark stack.

#include <link.h>
#include <sys/mman.h>

#include "heap.h"

// A stack or a library's data has gaps that no object owns, and its threads may not be ours.
#define READS_ANY_WORD __attribute__((no_sanitize("address", "thread")))

enum : size_t {
  SLICE_WORDS = 512, // A long array or root is scanned in slices, to keep the stack short.
  PREFETCH_DISTANCE = 8,
};

typedef struct Marker {
  const HeapIndex *index;
  const TypeTable *types;
  Census *census;
  Grey *bottom, *top, *end; // The stack. A short one is the heap's own, and a longer one is mapped.
  bool has_failed;
} Marker;

static void unmap_stack(Marker *marker) {
  if (marker->end - marker->bottom > FIRST_MARK_ENTRIES)
    munmap(marker->bottom, (marker->end - marker->bottom) * sizeof(Grey));
}

// It cannot call malloc, whose lock a stopped thread may hold.
static NOINLINE bool grow_stack(Marker *marker, size_t count) {
  size_t used = marker->top - marker->bottom, room = 2 * (used + count);
  Grey *stack =
      mmap(NULL, room * sizeof(Grey), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (stack == MAP_FAILED) {
    marker->has_failed = true;
    return false;
  }
  memcpy(stack, marker->bottom, used * sizeof(Grey));
  unmap_stack(marker);
  marker->bottom = stack;
  marker->top = stack + used;
  marker->end = stack + room;
  return true;
}

// Makes room for so many more entries.
static inline bool reserve(Marker *marker, size_t count) {
  return count <= (size_t)(marker->end - marker->top) || grow_stack(marker, count);
}

// The functions that mark take the top of the stack, which must have room, and return the new top.

static NOINLINE Grey *mark_inside(Grey *top, char *address) {
  char *cell = object_cell_around(address);
  if (!cell || *tag_of(cell) & TAG_MARK)
    return top;
  uint8_t tag = *tag_of(cell);
  *tag_of(cell) = tag | TAG_MARK;
  *top = (Grey){cell, cell_bytes(cell, tag)};
  if (tag == TAG_LONG) {
    block_of(cell)->long_bytes += top->bytes;
    *top = (Grey){cell + sizeof(Prefix), top->bytes - sizeof(Prefix)};
  }
  return top + 1;
}

static inline Grey *mark_large(const HeapIndex *index, Grey *top, char *address) {
  Large *large = large_around(index->large, index->large_count, address);
  if (!large || large->is_marked)
    return top;
  large->is_marked = true;
  *top = (Grey){(char *)(large + 1), large->prefix.bytes - sizeof(Prefix)};
  return top + 1;
}

static inline Grey *mark(const HeapIndex *index, Grey *top, char *address) {
  if (!is_in_block(index, address)) {
    bool may_be_large = (uintptr_t)address - index->first_large < index->large_range;
    return may_be_large ? mark_large(index, top, address) : top;
  }
  uint8_t *place = tag_of(address), tag = *place;
  if (tag & TAG_MARK)
    return top;
  if (!tag || tag >= TAG_LONG)
    return mark_inside(top, address);
  *place = tag | TAG_MARK;
  *top = (Grey){(char *)((uintptr_t)address & -GRANULE_BYTES), tag * GRANULE_BYTES};
  return top + 1;
}

static inline Grey *mark_fields(const HeapIndex *index, const TypeTable *types, Grey *top,
                                const TypeMap *map, char *base) {
  const uint64_t *words = (const uint64_t *)types;
  for (const uint64_t *offset = words + map->first, *end = words + map->end; offset < end; offset++)
    top = mark(index, top, *(char **)(base + *offset));
  return top;
}

// Scans the last slice of an array, and leaves the rest on the stack. It goes by the size of the
// cell, since LLVM may drop the store of a length that nothing reads.
static void scan_array(Marker *marker, Grey grey, const TypeMap *map) {
  size_t stride = map->bytes, references = map->end - map->first;
  bool is_plain = stride == sizeof(char *);
  size_t count = grey.bytes - ELEMENTS_OFFSET;
  count = is_plain ? count / sizeof(char *) : count / stride;
  size_t first = count - smaller(count, SLICE_WORDS);
  if (!reserve(marker, 1 + (count - first) * references))
    return;
  HeapIndex index = *marker->index;
  Grey *top = marker->top;
  char *elements = grey.object + ELEMENTS_OFFSET;
  if (first) {
    *top++ = (Grey){grey.object, ELEMENTS_OFFSET + first * stride};
    marker->census->live_bytes -= top[-1].bytes; // It will be counted again.
  }
  for (size_t i = count; i-- > first;)
    top = is_plain ? mark(&index, top, ((char **)elements)[i])
                   : mark_fields(&index, marker->types, top, map, elements + i * stride);
  marker->top = top;
}

// Takes a zone's memory from it, but for a span that an interrupted thread is working in. Of a
// thread's spare zones, this leaves only the first.
static void adopt_zone(Zone *zone) {
  if (zone->limit && !(*tag_of(zone->span) & TAG_MARK))
    zone->limit = NULL;
  zone->link = NULL;
}

static READS_ANY_WORD void mark_words(Marker *marker, char *const *words, size_t count) {
  if (!reserve(marker, count))
    return;
  HeapIndex index = *marker->index;
  Grey *top = marker->top;
  for (size_t i = 0; i < count; i++)
    top = mark(&index, top, words[i]);
  marker->top = top;
}

static NOINLINE void scan(Marker *marker, Grey grey) {
  uint32_t type = *(uint32_t *)grey.object;
  if (type == ZONE_TYPE) {
    adopt_zone((Zone *)grey.object);
    return;
  }
  type &= type_id_mask(marker->types);
  const TypeMap *map = type_map(marker->types, type);
  marker->census->live_bytes += grey.bytes;
  if (!map)
    mark_words(marker, (char **)grey.object, grey.bytes / sizeof(char *));
  else if (map->first == map->end)
    return;
  else if (type >= marker->types->first_array)
    scan_array(marker, grey, map);
  else if (reserve(marker, map->end - map->first))
    marker->top = mark_fields(marker->index, marker->types, marker->top, map, grey.object);
}

// Objects wait in a short queue between the stack and their scan, while their memory is fetched.
// The common case of `scan` is done here, on copies that the store of a mark cannot be taken to
// change.
static void drain(Marker *marker) {
  HeapIndex index = *marker->index;
  const TypeTable *types = marker->types;
  size_t first_array = types ? types->first_array : 0, live_bytes = 0;
  Grey queue[PREFETCH_DISTANCE], *top = marker->top;
  for (size_t added = 0, taken = 0; !marker->has_failed;) {
    for (; added - taken < PREFETCH_DISTANCE && top != marker->bottom; added++) {
      top--;
      // A copy of the whole entry would wait for the two stores that have just made it.
      queue[added % PREFETCH_DISTANCE].bytes = *(volatile size_t *)&top->bytes;
      __builtin_prefetch(queue[added % PREFETCH_DISTANCE].object = top->object);
    }
    if (added == taken)
      break;
    Grey grey = queue[taken++ % PREFETCH_DISTANCE];
    uint32_t type = *(uint32_t *)grey.object;
    if (type < first_array && grey.bytes / sizeof(char *) <= (size_t)(marker->end - top)) {
      live_bytes += grey.bytes;
      top = mark_fields(&index, types, top, &types->maps[type], grey.object);
    } else {
      marker->top = top;
      scan(marker, grey);
      top = marker->top;
    }
  }
  marker->top = top;
  marker->census->live_bytes += live_bytes;
}

// Roots

static char **first_word(void *start) { return (char **)(((uintptr_t)start + 7) & -8); }

static void mark_range(void *context, void *start, size_t bytes) {
  Marker *marker = context;
  marker->census->root_bytes += bytes;
  char **end = (char **)(((uintptr_t)start + bytes) & -8);
  for (char **words = first_word(start); words < end; words += SLICE_WORDS) {
    mark_words(marker, words, smaller(end - words, SLICE_WORDS));
    drain(marker);
  }
}

static void mark_held(void *marker, void *object, size_t) {
  mark_range(marker, &object, sizeof object);
}

static int mark_library(struct dl_phdr_info *library, size_t, void *marker) {
  for (const ElfW(Phdr) *segment = library->dlpi_phdr;
       segment < library->dlpi_phdr + library->dlpi_phnum; segment++)
    if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
      mark_range(marker, (void *)(library->dlpi_addr + segment->p_vaddr), segment->p_memsz);
  return 0;
}

// A thread may have been interrupted after it checked a zone's limit. It then holds the zone's
// cursor, which points into the span but at no object, and the span must stay the zone's.
static READS_ANY_WORD void keep_busy_spans(const HeapIndex *index, Mutator *mutator) {
  for (char **word = first_word(mutator->thread->stopped_at); (char *)word < mutator->stack_top;
       word++) {
    char *address = *word;
    if (!is_in_block(index, address) || object_cell_around(address))
      continue;
    char *span = span_around(address);
    if (span && !(*tag_of(span) & TAG_MARK)) {
      *tag_of(span) |= TAG_MARK;
      block_of(span)->long_bytes += ((Prefix *)span)->bytes;
    }
  }
}

bool mark_heap(Mutator *collecting, char *stack_bottom, const HeapIndex *index, Census *census) {
  Program *program = collecting->program;
  Grey *stack = program->heap->mark_stack;
  Marker marker = {index, program->settings.types,    census, stack,
                   stack, stack + FIRST_MARK_ENTRIES, false};
  for (Mutator *mutator = program->mutators; mutator; mutator = mutator->next)
    if (is_interrupted(mutator, collecting))
      keep_busy_spans(index, mutator);
  for (Mutator *mutator = program->mutators; mutator; mutator = mutator->next) {
    mark_held(&marker, mutator->spare_zone, 1);
    if (mutator->stack_top) {
      char *bottom = mutator == collecting ? stack_bottom : mutator->thread->stopped_at;
      mark_range(&marker, bottom, mutator->stack_top - bottom);
    }
  }
  table_visit(&program->roots, mark_range, &marker);
  visit_held(program, mark_held, &marker);
  if (program->settings.scans_libraries)
    dl_iterate_phdr(mark_library, &marker);
  unmap_stack(&marker);
  return !marker.has_failed;
}
