/* Which of the program's addresses hold code, and of what kind. The recorder looks that up for us,
 * and the answer is kept until a system call changes the mapping. All of these need the lock. */
#ifndef TRANSLATE_RUNTIME_REGIONS_H
#define TRANSLATE_RUNTIME_REGIONS_H

#include "translate/runtime/system.h"

/* Valid until the next call here. NULL if there is no code that can be translated at @address;
 * then the thread's `reason` or `fault` is set. */
const struct code_region *find_region(struct runtime_thread *thread, uint64_t address);
/* The same without asking, and so with no effect. */
const struct code_region *known_region(const struct runtime_process *process, uint64_t address);
bool has_room_for_regions(const struct runtime_process *process);

/* The program has mapped the file @fd as code. The recorder should see it while it is open. */
void note_mapped_file(struct runtime_thread *thread, uint64_t address, int fd);
/* What is mapped at these addresses has changed, or may be gone. */
void forget_regions(struct runtime_thread *thread, uint64_t start, uint64_t size, bool is_code);
/* They are gone, which the recorder is told so that it can free their code. */
void note_unmapping(struct runtime_thread *thread, uint64_t start, uint64_t size);
/* Only their protection has changed. */
void note_protection(struct runtime_thread *thread, uint64_t start, uint64_t size, int protection);

/* Whether the int3 at @address was put there by a debugger or a uprobe. Those know it by that
 * address, so in the cache it would kill the program. */
bool is_foreign_breakpoint(struct runtime_thread *thread, uint64_t address);

#endif
