/* Decides which instructions go into a fragment, and where it checks the log and the code. */
#ifndef TRANSLATE_RUNTIME_FRAGMENT_H
#define TRANSLATE_RUNTIME_FRAGMENT_H

#include "translate/runtime/cache.h"

/* Translates the code at the thread's `ip`, after cache_make_room(). With @is_target, indirect
 * branches find it too. If it cannot, it gives NULL and sets the thread's `reason` or `fault`. */
struct fragment *translate_fragment(struct runtime_thread *thread, bool is_target,
				    bool checks_first);
/* Has indirect branches find a fragment that was made for direct ones. */
void make_fragment_a_target(struct runtime_process *process, struct fragment *fragment);

#endif
