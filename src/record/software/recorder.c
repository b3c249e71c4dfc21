#include "record/software/recorder.h"

#include <stdio.h>

void software_result_add_untraced(struct software_result *result, const char *name,
				  const char *reason, enum untraced_part part)
{
	struct untraced_program added = { .part = part, .count = 1 };
	snprintf(added.name, sizeof(added.name), "%s", name);
	snprintf(added.reason, sizeof(added.reason), "%s", reason);
	for (size_t i = 0; i < result->untraced_count; i++) {
		struct untraced_program *known = &result->untraced[i];
		if (known->part == part && !strcmp(known->name, added.name) &&
		    !strcmp(known->reason, added.reason)) {
			known->count++;
			return;
		}
	}
	if (result->untraced_count < COUNT_OF(result->untraced))
		result->untraced[result->untraced_count++] = added;
	else
		result->untraced_unlisted++;
}

void software_result_add_left_behind(struct software_result *result, const char *name, int32_t pid)
{
	if (result->left_behind_count < COUNT_OF(result->left_behind)) {
		struct left_process *process = &result->left_behind[result->left_behind_count];
		snprintf(process->name, sizeof(process->name), "%s", name);
		process->pid = pid;
	}
	result->left_behind_count++;
}
