// The system's Boehm-Demers-Weiser collector, in place of the built-in one.
#pragma once

#define GC_THREADS
#define GC_NO_THREAD_REDIRECTS
#include <gc/gc.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>

#include "../collector.h"

// libgc aborts past a dozen new kinds, so only the runtime that started it may call this.
void define_kinds(void);
