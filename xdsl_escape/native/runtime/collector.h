// What a collector defines. A runtime is linked with the files of either builtin/ or boehm/.
#pragma once

#include "runtime.h"

void start_heap(Program *program);
void stop_heap(Program *program);

// Runs on a thread before it gets a mutator.
void admit_thread(void);
// Runs with the program's lock, once the mutator's thread has ended or its program has.
void retire_mutator(Mutator *mutator);

// Returns zeroed memory. If it `is_padded`, a pointer just past its end keeps it alive too. The
// collector may have written the type into its header.
void *allocate_object(Program *program, size_t bytes, uint32_t type, bool is_padded);

// A scanned buffer is zeroed, is a root, and is freed by hand. Allocation may return null. A buffer
// that C has handed over is from `malloc`, whatever it holds, and may be freed here too.
void *allocate_scanned(Program *program, size_t bytes);
void free_scanned(Program *program, void *buffer);

Zone *open_zone(Program *program);
void *allocate_in_zone(Program *program, Zone *zone, size_t bytes, uint32_t type, bool is_padded);
void release_zone(Zone *zone);
void close_zone(Program *program, Zone *zone);
