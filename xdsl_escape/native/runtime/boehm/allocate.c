// Objects and buffers under libgc.
//
// Each thread has a list of free objects for each small size, scanned or not, and fills it a block
// at a time. A free object is zero but for its first word, which is the next. libgc follows those
// links, so a list needs only to be in a root.

#include <stdlib.h>
#include <string.h>

#include "libgc.h"

enum { LISTED_BELOW = 256, WORD_BYTES = 8, GRANULE_BYTES = 16, NO_KIND = -1 };

typedef void *volatile FreeLists[2][LISTED_BELOW / WORD_BYTES];

// libgc's kind for objects without references, and for those with. Its own unscanned kind would
// hide the links, and its own scanned kind skips an object's last word, which it takes for padding.
static int kinds[2] = {NO_KIND, GC_I_NORMAL};
static size_t kind_padding = WORD_BYTES;

static int new_kind(size_t scanned_bytes, bool adds_size) {
  int kind = GC_new_kind(GC_new_free_list(), scanned_bytes, adds_size, true);
  // libgc sweeps a kind only once it has been asked for a single object of it.
  void *volatile first = GC_generic_malloc(WORD_BYTES, kind);
  (void)first;
  return kind;
}

void define_kinds(void) {
  kinds[0] = new_kind(WORD_BYTES, false); // The link is scanned, and later the header in its place.
  kinds[1] = new_kind(0, true);
  kind_padding = 0;
}

static void count_request(Program *program) {
  static _Atomic uint64_t requests;
  uint64_t period = program->settings.collect_every;
  if (period && requests++ % period == 0)
    GC_gcollect();
}

static void *take_listed(Mutator *mutator, size_t bytes, bool is_scanned) {
  if (!mutator->free_lists)
    mutator->free_lists = or_fail(GC_malloc_uncollectable(sizeof(FreeLists)), sizeof(FreeLists));
  void *volatile *list = &(*(FreeLists *)mutator->free_lists)[is_scanned][bytes / WORD_BYTES];
  if (!*list) {
    size_t rounded = (bytes + kind_padding + GRANULE_BYTES - 1) & -GRANULE_BYTES;
    GC_generic_malloc_many(rounded, kinds[is_scanned], (void **)list);
  }
  void *volatile *object = or_fail(*list, bytes);
  *list = *object;
  *object = NULL;
  return (void *)object;
}

void *allocate_object(Program *program, size_t bytes, uint32_t type, bool is_padded) {
  Mutator *mutator = attached_mutator(program);
  count_request(program);
  bool is_scanned = has_references(program, type);
  size_t padding = is_padded ? WORD_BYTES - kind_padding : 0;
  if (bytes < LISTED_BELOW - padding && kinds[is_scanned] != NO_KIND)
    return take_listed(mutator, bytes + padding, is_scanned);
  if (is_scanned)
    return or_fail(GC_malloc(bytes), bytes);
  return memset(or_fail(GC_malloc_atomic(bytes), bytes), 0, bytes);
}

void retire_mutator(Mutator *mutator) {
  GC_free(mutator->free_lists);
  mutator->free_lists = NULL;
}

void *allocate_scanned(Program *program, size_t bytes) {
  attached_mutator(program);
  count_request(program);
  return GC_malloc_uncollectable(bytes);
}

void free_scanned(Program *, void *buffer) { (GC_base(buffer) ? GC_free : free)(buffer); }
