// A hash table from addresses to numbers, which a collector can read without a lock.
//
// Entries never move, and their pages are freed only with the table. Writers need a lock.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct Entry {
  _Atomic(void *) address; // Null if the entry is free.
  size_t number;
  struct Entry *next; // In its bucket, or among the free entries.
} Entry;

typedef struct EntryPage {
  struct EntryPage *next;
  size_t count;
  Entry entries[];
} EntryPage;

// All zeros are an empty table.
typedef struct Table {
  _Atomic(EntryPage *) pages;
  Entry **buckets;
  size_t bucket_count; // Zero or a power of two. There are as many entries.
  Entry *free;
} Table;

// Adds to the number of an address, which starts at zero. Returns false if memory has run out.
bool table_add(Table *table, void *address, size_t amount);

// Subtracts from the number of an address, and forgets the address if nothing is left.
void table_subtract(Table *table, void *address, size_t amount);

typedef void Visitor(void *context, void *address, size_t number);
void table_visit(Table *table, Visitor *visit, void *context);

void table_free(Table *table);
