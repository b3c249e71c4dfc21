/* --trigger. No branch is linked to the trigger's start, nor to an address that a call of it
 * returns to. So those come through the runtime, and all other code runs as fast as ever. */
#ifndef TRANSLATE_RUNTIME_TRIGGER_H
#define TRANSLATE_RUNTIME_TRIGGER_H

#include "translate/runtime/system.h"

/* The one that starts at @ip, or NULL. */
static inline const struct trigger_range *trigger_at(const struct runtime_process *process,
						     uint64_t ip)
{
	for (uint32_t i = 0; i < process->trigger_count; i++)
		if (process->triggers[i].start == ip)
			return &process->triggers[i];
	return NULL;
}

/* These need the lock. */

/* Those of the @answer replace any that were in its range. */
void add_triggers(struct runtime_process *process, const struct mapping_answer *answer);
/* The thread has branched to its `ip`, by an indirect branch if @is_indirect. Logs what that means
 * for the trigger, and returns whether the branch must stay unlinked. */
bool pass_trigger(struct runtime_thread *thread, bool is_indirect);

#endif
