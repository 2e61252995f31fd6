// What the files of the runtime share.
//
// One copy of the runtime serves any number of programs, each with a heap of its own. Only
// program.c is linked once for each. Compiled code and Python call the names that start with
// `xdsl_escape_`, and all other names are made internal.
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "table.h"

#define NOINLINE __attribute__((noinline))

// What the compiler says about a program

// The layout of one type. Its references are at the offsets in `words[first]` up to `words[end]`,
// which count from the start of an instance, or of each element of an array.
typedef struct TypeMap {
  uint64_t bytes; // Of an instance, or of one element.
  uint64_t first, end;
} TypeMap;

// The table that type_table.py writes. Type 0 is that of memory without references.
typedef struct TypeTable {
  uint64_t count;
  uint64_t first_array;
  TypeMap maps[];
} TypeTable;

enum { HEADER_BYTES = 8, ELEMENTS_OFFSET = 16 };

// The fields of `Counters` in outcome.py, and then the bytes that are in open zones now.
typedef struct Counters {
  uint64_t of_ops[5];
  uint64_t collections, collected_bytes, peak_live_bytes, pause_nanoseconds;
  uint64_t zone_bytes;
} Counters;

typedef enum Launcher : int64_t { BUILT, RUN_COMMAND, PYTHON } Launcher;

// The constant that settings.py writes.
typedef struct Settings {
  Launcher launcher;
  uint64_t collects, counts;
  uint64_t heap_limit;      // Zero for the default.
  uint64_t collect_every;   // Unless it is zero, so many requests for memory force a collection.
  uint64_t scans_libraries; // Whether C code may keep references in its globals.
  void (*register_roots)(void);
  const TypeTable *types;
  Counters *counters;
} Settings;

// A place in the source, as _call_records.py writes it.
typedef struct SourceFrame {
  const char *line; // What a backtrace shows of it.
  const struct SourceFrame *inlined_at;
} SourceFrame;

// An active call. It lies in the caller's frame.
typedef struct CallRecord {
  const struct CallRecord *caller;
  const SourceFrame *site;
} CallRecord;

// Threads and programs

enum { MOST_SHOWN_FRAMES = 64 }; // As in source_frames.py.

typedef struct Backtrace {
  size_t count;
  const SourceFrame *frames[MOST_SHOWN_FRAMES + 1]; // The last only tells that there are more.
} Backtrace;

typedef struct Thread {
  pthread_t id;
  char *stack_low, *stack_high; // Both are null if the system does not tell.
  uint32_t held_once;           // The word of a lock that this thread holds once.
  struct Call *call;            // The newest call from Python, where an error jumps to.
  _Atomic uint32_t state;       // How far a collector has come with stopping it.
  char *stopped_at;
  const CallRecord *newest_record;
  Backtrace latest_throw;
  bool blames_throw; // The error that follows is that of an uncaught exception.
} Thread;

// A bump allocator. It fills the hole from `cursor` to `limit`, in a block that stops at `end`.
typedef struct Lane {
  char *cursor, *limit, *end;
} Lane;

// One thread's part in one program. It is used again after its thread has ended.
typedef struct Mutator {
  _Atomic(void *) owner; // The thread pointer, or null.
  struct Mutator *next_in_bucket, *next;
  struct Program *program;
  // Other threads read the fields above, so those that change often have another cache line.
  _Alignas(64) Lane lane;
  struct Zone *spare_zone;
  Thread *thread;
  char *stack_top; // Null while the thread can hold none of the program's references.
  void *free_lists;
} Mutator;

// The part of a zone that inlined code knows. It starts with the header of an object.
typedef struct Zone {
  uint32_t type;
  uint32_t stray_bytes;
  char *cursor, *limit;
  char *start; // Where closing puts the cursor.
  void *link;  // In an open zone, the other memory that it owns. In a spare one, the next spare.
  struct Prefix *span;
  uint64_t counted_objects, counted_bytes;
} Zone;

enum { MUTATOR_BUCKETS = 256 };

typedef struct Retained {
  pthread_mutex_t lock;
  Table counts;
} Retained;

typedef struct Program {
  // Code from the JIT cannot have thread-local variables. So the first thread has a mutator at a
  // fixed address, and the others find theirs by a hash of the thread pointer.
  Mutator first_mutator;
  _Atomic(Mutator *) buckets[MUTATOR_BUCKETS];
  Settings settings;
  void *(*user_alloc)(int64_t bytes, int32_t has_references);
  Retained *retained;
  struct Program *next, **back;

  pthread_mutex_t lock; // Guards all that follows. A collection holds it throughout.
  Mutator *mutators;
  Table roots; // The size of each global and buffer that may hold references.
  Table pins;  // How often the runtime and Python hold each object.
  Table thread_results;
  struct Heap *heap;
} Program;

// The files in inline/ spell these out.
_Static_assert(offsetof(Program, buckets) == 128 && offsetof(Mutator, owner) == 0, "");
_Static_assert(offsetof(Mutator, lane) == 64 && offsetof(Mutator, spare_zone) == 88, "");
_Static_assert(offsetof(Zone, cursor) == 8 && offsetof(Zone, counted_bytes) == 56, "");

static inline size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t larger(size_t a, size_t b) { return a > b ? a : b; }

// Returns the bits of a header's first word that are the type id. The rest may hold a hash.
static inline uint32_t type_id_mask(const TypeTable *types) {
  return types ? UINT32_MAX >> __builtin_clz(types->count) : UINT32_MAX;
}

// Returns null for a type that the table lacks, any word of which may be a reference.
static inline const TypeMap *type_map(const TypeTable *types, uint32_t type) {
  return types && type < types->count ? &types->maps[type] : NULL;
}

static inline bool has_references(const Program *program, uint32_t type) {
  const TypeMap *map = type_map(program->settings.types, type);
  return !map || map->first < map->end;
}

static inline _Atomic(Mutator *) *own_bucket(Program *program) {
  return &program->buckets[(uint32_t)(uintptr_t)__builtin_thread_pointer() * 0x9E3779B1u >> 24];
}

static inline bool is_own(Mutator *mutator) {
  return atomic_load_explicit(&mutator->owner, memory_order_relaxed) == __builtin_thread_pointer();
}

// Returns null if this thread has not been in the program yet.
static inline Mutator *known_mutator(Program *program) {
  if (is_own(&program->first_mutator))
    return &program->first_mutator;
  Mutator *mutator = atomic_load_explicit(own_bucket(program), memory_order_acquire);
  while (mutator && !is_own(mutator))
    mutator = mutator->next_in_bucket;
  return mutator;
}

// threads.c

Thread *known_thread(void); // Returns null if the runtime has not seen this thread.
Thread *this_thread(void);
Mutator *own_mutator(Program *program);
// Has collections scan all of this thread's stack, until the thread ends.
Mutator *attach_thread(Program *program);
void set_stack_top(Mutator *mutator, char *top);
void list_program(Program *program);
void unlist_program(Program *program);

static inline Mutator *attached_mutator(Program *program) {
  Mutator *mutator = known_mutator(program);
  return mutator && mutator->stack_top ? mutator : attach_thread(program);
}

// lifecycle.c

void start_program(Program *program);
void stop_program(Program *program);

// roots.c

// These two take the lock, and do nothing for null.
void add_count(pthread_mutex_t *lock, Table *table, void *address, size_t amount);
void subtract_one(pthread_mutex_t *lock, Table *table, void *address);
void add_root(Program *program, void *start, size_t bytes);
void pin(Program *program, void *object);
void unpin(Program *program, void *object);
// Visits each object that is pinned, retained or a thread's result. It takes no lock.
void visit_held(Program *program, Visitor *visit, void *context);

// failure.c

// Stops the program, or ends the call from Python. The message is a C format for the two numbers.
// The caller must hold no lock.
_Noreturn void xdsl_escape_fail(const char *message, int64_t first, int64_t second);
// Returns the memory, and fails if that is null.
void *or_fail(void *memory, size_t bytes);

// backtrace.c

// Prints nothing unless the program keeps records of its calls.
void print_backtrace(void);

// host.c

typedef struct Failure {
  const char *message; // Null if a callback has failed.
  int64_t first, second;
} Failure;

// Calls `entry` if it is not null, after `start`. Returns false if either has failed.
bool try_call(Program *program, void (*start)(void), void (*entry)(void *), void *cells,
              Failure *failure);
// Ends this thread's newest call from Python. It returns only if there is none.
void abandon_call(Failure failure);

// process.c

// Calls `enter` and then `entry` on a large stack, and reports a crash as an error.
void run_main(void (*enter)(void), void (*entry)(void *), void *cells);

// command.c

typedef struct Command Command;
void run_command(void (*enter)(void), const Command *command, int64_t argc, char **argv);

// spawning.c

int spawn_thread(Program *program, pthread_t *id, const pthread_attr_t *attributes,
                 void *(*function)(void *), void *argument);
void keep_thread_result(Program *program, void *result);
int join_thread(Program *program, pthread_t id, void **result);
