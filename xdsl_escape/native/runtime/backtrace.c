// The chain of calls that an error shows.
//
// Only code that is compiled for backtraces keeps records of its calls. Those of a thread form a
// list in its frames, which is whole at every instruction, so a crash can read it too.

#include <stdio.h>
#include <unistd.h>

#include "runtime.h"

// `xdsl-escape run` changes it, to hear of the chain apart from the error.
int xdsl_escape_backtrace_descriptor = STDERR_FILENO;

const CallRecord **xdsl_escape_newest_record(void) { return &this_thread()->newest_record; }

static void capture(const CallRecord *record, Backtrace *backtrace) {
  backtrace->count = 0;
  for (; record; record = record->caller)
    for (const SourceFrame *frame = record->site; frame; frame = frame->inlined_at) {
      backtrace->frames[backtrace->count++] = frame;
      if (backtrace->count > MOST_SHOWN_FRAMES)
        return;
    }
}

// An exception is handed back as a result. So its calls have returned by the time that it proves to
// be uncaught, and no other throw has come in between.
void xdsl_escape_note_throw(void) {
  Thread *thread = this_thread();
  capture(thread->newest_record, &thread->latest_throw);
}

void xdsl_escape_blame_throw(void) { this_thread()->blames_throw = true; }

void print_backtrace(void) {
  Thread *thread = known_thread();
  if (!thread)
    return;
  Backtrace backtrace = thread->latest_throw;
  if (!thread->blames_throw || !backtrace.count)
    capture(thread->newest_record, &backtrace);
  for (size_t i = 0; i < backtrace.count; i++)
    dprintf(xdsl_escape_backtrace_descriptor, "%s\n",
            i < MOST_SHOWN_FRAMES ? backtrace.frames[i]->line : "  ...");
}
