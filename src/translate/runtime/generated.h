/* Code that no file holds: that of a JIT compiler, or a patched page. The recorder gets its bytes
 * before they run. The runtime keeps what it has sent of each page, so that it knows when new bytes
 * replace old ones and the code needs a new version. All of these need the lock. */
#ifndef TRANSLATE_RUNTIME_GENERATED_H
#define TRANSLATE_RUNTIME_GENERATED_H

#include "translate/runtime/cache.h"

struct code_page;

MUST_USE bool make_room_for_page(struct runtime_process *process);

/* Tells the recorder of the bytes of a fragment that is about to be made, and drops the fragments
 * that they contradict. NULL if the thread has to leave. */
struct code_page *report_generated_code(struct runtime_thread *thread, uint64_t ip,
					const uint8_t *bytes, size_t size);
void add_fragment_to_page(struct runtime_process *process, struct code_page *page,
			  struct fragment *fragment);

/* Drops the fragments in the page of @ip whose bytes the program has changed. */
void drop_changed_code(struct runtime_thread *thread, uint64_t ip);
/* Drops all fragments of the pages from @start to before @end. */
void drop_generated_code(struct runtime_thread *thread, uint64_t start, uint64_t end);
/* The recording no longer has the pages at these addresses. Returns whether there were any. */
bool outdate_generated_pages(struct runtime_thread *thread, uint64_t start, uint64_t end);

#endif
