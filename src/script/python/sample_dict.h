/* A sample as the dictionary that perf 6.1 gives to a script, with its keys in the same order. */
#ifndef SCRIPT_PYTHON_SAMPLE_DICT_H
#define SCRIPT_PYTHON_SAMPLE_DICT_H

#include "script/place.h"
#include "script/python/pickle.h"

struct python_sample {
	struct script_line line; /* its text is free for any use */
	const struct item *item;
	int32_t cpu; /* as perf has it */
	struct pickle *pickle;
};

void pickle_sample_dict(const struct python_sample *sample);
/* Only the list that it has under "callchain". */
void pickle_call_chain(const struct python_sample *sample);

#endif
