/* Zeroed memory for large tables. From HUGE_PAGE_SIZE up it asks for huge pages, since faulting
 * a table in by 4 KiB at a time costs more than filling it. */
#ifndef BASE_PAGES_H
#define BASE_PAGES_H

#include <stddef.h>

enum { HUGE_PAGE_SIZE = 2 << 20 };

void *pages_alloc(size_t size);
/* For zeroed memory that will be read before it is written, as a hash table is. A read maps the
 * shared page of zeros, and the write that replaces that interrupts every other core. */
void pages_touch(void *pages, size_t size);
/* @size is the one given to pages_alloc(). Accepts NULL. */
void pages_free(void *pages, size_t size);

#endif
