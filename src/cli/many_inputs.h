/* The input of a command that merges: one recording, or several as one. */
#ifndef CLI_MANY_INPUTS_H
#define CLI_MANY_INPUTS_H

#include "cli/filter_names.h"
#include "cli/input.h"

/* All zero is a closed one. It must not move while it is open. */
struct inputs {
	struct recording *recording; /* with a `sum` if -i was repeated, or named a folder */
	struct input_settings settings;
	struct itrace itrace;
	struct filter_names names; /* a sum's recordings are met as they are read */
};

/* As input_open_trace(). A sum applies @filter to each recording on its own. */
int inputs_open(const struct input_settings *input, const struct itrace *itrace,
		const struct filter_spec *filter, struct hind_error *err, struct inputs *out);
void inputs_close(struct inputs *inputs);

/* Fails if there are several. @what is as in "--waits". */
int inputs_refuse_several(const struct recording *recording, const char *what,
			  struct hind_error *err);
/* As input_create_output(). */
int inputs_create_output(const struct inputs *inputs, const char *path, const char *binary,
			 struct hind_error *err, struct output *out);

#endif
