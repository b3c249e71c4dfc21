/* The options of every command that reads a recording. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "base/output.h"
#include "decode/tally.h"
#include "export/option_tables.h"
#include "recording/filter.h"
#include "samples/chains/chains.h"
#include "samples/itrace.h"
#include "stacks/function_choice.h"

/* All zero is the default. */
struct input_settings {
	string_list paths; /* of -i */
	const char *path;  /* in place of those: see input_path() */
	const char *raw_path;
	enum raw_format raw_format;
	string_list images; /* each ELF[:BASE], as typed */
	const char *cpu_model, *address_filter;
	const char *symfs, *kallsyms, *vmlinux, *buildid_dir;
	bool no_demangle;
	uint32_t jobs;				 /* 0 for one a core */
	const struct perf_version *perf_version; /* NULL unless the option chose one */
	perf_changes changes; /* for a recording; set by the commands that print perf's text */
};

/* For a group whose structure is a struct input_settings. A command with another use for -j
 * lists its own group first. */
extern const struct option_spec input_options[];
/* For the same structure: only -i, and only --perf-version. */
extern const struct option_spec file_options[], perf_version_options[];

/* By that option, or else by the environment. */
int input_perf_version(const struct input_settings *input, struct hind_error *err,
		       const struct perf_version **out);
/* For a command that needs no more than the file, in the text of that version. */
int input_open_file(const struct input_settings *input, struct hind_error *err,
		    struct perf_file **out);

/* Warns if stack_options will not do what the user may expect. */
void input_advise_on_stacks(const struct recording *recording, const struct chain_options *options);
/* For a view with times. Says so on standard error if it would set emulated threads side
 * by side. */
void input_note_unreal_order(const struct recording *recording, const struct filter_spec *spec);

/* Whether -i is repeated, or names a folder of recordings: see many_inputs.h. */
bool input_names_several(const struct input_settings *input);
/* Refuses options that contradict each other. */
int input_check_options(const struct input_settings *input, struct hind_error *err);
/* The same, and several recordings. */
int input_check(const struct input_settings *input, struct hind_error *err);
/* The file to read: that of --raw or -i, or else perf.data. */
const char *input_path(const struct input_settings *input);

/* Prints health_file_warnings(). */
void input_warn_of_file(const struct perf_file *file);
/* Checks the options, opens what they name, and gives those warnings. */
int input_open_recording(const struct input_settings *input, struct hind_error *err,
			 struct recording **out);
/* The same, for a command that makes samples of the trace. */
int input_open_trace(const struct input_settings *input, const struct itrace *itrace,
		     struct hind_error *err, struct recording **out);
/* Its last two steps. The second appends a line for each warning. */
int input_open_quietly(const struct input_settings *input, const struct itrace *itrace,
		       struct hind_error *err, struct recording **out);
void input_list_warnings(const struct recording *recording, const struct itrace *itrace,
			 struct text *lines);

static inline bool names_standard_output(const char *path)
{
	return !path || strcmp(path, "-") == 0;
}

/* As progress_begin(), for work that writes to @path as it goes. */
struct progress progress_begin_writing(const char *label, const char *path);
/* Starts the output of a command that reads @input. Standard output may not be a terminal if
 * @binary names what is written. */
int input_create_output(const struct input_settings *input, const char *path, const char *binary,
			struct hind_error *err, struct output *out);
/* Writes the decoder's log, if @itrace asks for one. @spec may be NULL. */
int input_write_log(const struct recording *recording, const struct itrace *itrace,
		    const struct filter_spec *spec, struct hind_error *err);
/* After the output. Warns of each name in @option that has matched nothing. */
int input_warn_of_unmet_names(const struct function_choice *choice, const char *option,
			      struct hind_error *err);
/* The same in other words: "no function 'f' ", and then @rest. */
int input_warn_that_no_function(const struct function_choice *choice, const char *option,
				const char *rest, struct hind_error *err);
/* For the end of a command: sums up the gaps in @tally, which may be NULL, and any damage on
 * standard error. Gives the exit status. */
int input_finish(const struct recording *recording, const struct tally *tally);

#endif
