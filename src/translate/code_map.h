/* Answers a runtime's question about an address, and tells the recording of the code there. */
#ifndef TRANSLATE_CODE_MAP_H
#define TRANSLATE_CODE_MAP_H

#include "translate/tasks.h"

/* @tid is the thread that asks. */
int answer_mapping(struct tasks *tasks, struct address_space *space, int32_t tid,
		   const struct process_message *message, struct hind_error *err);
int add_generated_code(struct tasks *tasks, struct address_space *space,
		       const struct process_message *message, struct hind_error *err);

/* Whether the file of @map has the critical sections of rseq, by the section that all put
 * them in. */
bool has_restartable_sequences(const struct perf_mmap *map);
/* Looks for the trigger in the file of @map ahead of any question, since that is slow. */
int look_for_trigger(struct tasks *tasks, const struct perf_mmap *map, struct hind_error *err);
void forget_triggers(struct tasks *tasks);

#endif
