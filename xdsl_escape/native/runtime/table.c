#include "table.h"

#include <stdint.h>
#include <stdlib.h>

enum { FIRST_BUCKET_COUNT = 16 };

// Returns the link that leads to the address's entry, or else the null link that ends its bucket.
static Entry **link_to(Table *table, void *address) {
  uint64_t hash = (uintptr_t)address * 0x9E3779B97F4A7C15u >> 32;
  Entry **link = &table->buckets[hash & (table->bucket_count - 1)];
  while (*link && (*link)->address != address)
    link = &(*link)->next;
  return link;
}

// Doubles a table that has no free entry.
static bool grow(Table *table) {
  size_t added = table->bucket_count ? table->bucket_count : FIRST_BUCKET_COUNT;
  EntryPage *page = calloc(1, sizeof *page + added * sizeof(Entry));
  Entry **buckets = calloc(table->bucket_count + added, sizeof *buckets);
  if (!page || !buckets) {
    free(page);
    free(buckets);
    return false;
  }
  free(table->buckets);
  table->buckets = buckets;
  table->bucket_count += added;
  for (EntryPage *full = table->pages; full; full = full->next)
    for (Entry *entry = full->entries; entry < full->entries + full->count; entry++) {
      entry->next = NULL;
      *link_to(table, entry->address) = entry;
    }
  for (Entry *entry = page->entries; entry < page->entries + added; entry++) {
    entry->next = table->free;
    table->free = entry;
  }
  page->count = added;
  page->next = table->pages;
  table->pages = page;
  return true;
}

bool table_add(Table *table, void *address, size_t amount) {
  if (!table->free && !grow(table))
    return false;
  Entry **link = link_to(table, address);
  if (*link) {
    (*link)->number += amount;
    return true;
  }
  Entry *entry = *link = table->free;
  table->free = entry->next;
  entry->next = NULL;
  entry->number = amount;
  atomic_store_explicit(&entry->address, address, memory_order_release);
  return true;
}

void table_subtract(Table *table, void *address, size_t amount) {
  Entry **link = table->buckets ? link_to(table, address) : NULL;
  Entry *entry = link ? *link : NULL;
  if (!entry)
    return;
  if (entry->number > amount) {
    entry->number -= amount;
    return;
  }
  atomic_store_explicit(&entry->address, NULL, memory_order_release);
  *link = entry->next;
  entry->next = table->free;
  table->free = entry;
}

void table_visit(Table *table, Visitor *visit, void *context) {
  for (EntryPage *page = table->pages; page; page = page->next)
    for (Entry *entry = page->entries; entry < page->entries + page->count; entry++) {
      void *address = entry->address;
      if (address)
        visit(context, address, entry->number);
    }
}

void table_free(Table *table) {
  for (EntryPage *page = table->pages, *next; page; page = next) {
    next = page->next;
    free(page);
  }
  free(table->buckets);
}
