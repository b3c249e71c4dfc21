/* The formats of `export`. Each defines a struct exporter, and has a line in exporter.c. */
#ifndef EXPORT_EXPORTER_H
#define EXPORT_EXPORTER_H

#include "base/output.h"
#include "profile/profile.h"

/* Which part of a struct weight a profile shows. */
enum export_weight { WEIGHT_USUAL, WEIGHT_COUNT, WEIGHT_AMOUNT };

/* Start from EXPORT_DEFAULTS. Each format says which it `takes`. */
struct export_options {
	struct profile_options profile; /* its filter is not NULL, and is for every format */
	enum export_weight weight;
	uint64_t min_duration, max_size; /* nanoseconds, and bytes */
	const char *binary;		 /* see target_binary_choose() */
	const char *table, *itrace;	 /* as typed; NULL for what suits the recording */
};

#define NO_SIZE_GIVEN UINT64_MAX
enum { USUAL_MAX_SIZE = 200 << 20 };

#define EXPORT_DEFAULTS                                                         \
	{                                                                       \
		.profile.max_paths = USUAL_MAX_PATHS, .max_size = NO_SIZE_GIVEN \
	}

/* The options that only some formats and tables take. */
enum export_takes {
	TAKES_TABLE = 1 << 0,
	TAKES_ITRACE = 1 << 1,
	TAKES_WEIGHT = 1 << 2,
	TAKES_STACK_RULES = 1 << 3,
	TAKES_MIN_DURATION = 1 << 4,
	TAKES_MAX_SIZE = 1 << 5,
	TAKES_PATHS = 1 << 6, /* --max-paths and --inline */
	TAKES_EVENT = 1 << 7,
	TAKES_BINARY = 1 << 8,
	TAKES_CHAINS = 1 << 9, /* stack_options */

	TAKES_PROFILE = TAKES_ITRACE | TAKES_STACK_RULES | TAKES_PATHS | TAKES_EVENT | TAKES_CHAINS,
};

struct export_job {
	const struct recording *recording;
	struct export_options options;
	struct output *output; /* the caller commits it */

	/* An exporter that decodes leaves its tally here, whether or not it builds the rest. */
	struct profile profile;
	struct text notes; /* lines for the user, such as what was left out */
};

struct exporter {
	const char *name;
	const char *extensions; /* of a file's name that imply it, as in ".a .b"; or "" */
	bool binary;		/* unfit for a terminal */
	int (*write)(struct export_job *job, struct hind_error *err);
	unsigned takes; /* enum export_takes */
	bool has_times; /* says when things happened, and not only how long they took */
};

/* By @name, or by the extension of @path if that is NULL. */
int exporter_find(const char *name, const char *path, struct hind_error *err,
		  const struct exporter **out);

/* Notes each option that was given and is not among @takes. None is refused, since a script may
 * give one list to every format. @option and @user are as in "--format html". */
void export_note_unused_options(struct export_job *job, unsigned takes, const char *option,
				const char *user);
/* Checks the options, and writes. */
int export_run(const struct exporter *exporter, struct export_job *job, struct hind_error *err);

/* Fails if @path would replace the recording at @input_path. */
int export_check_output(const char *input_path, const char *path, struct hind_error *err);
/* That, and then output_create(). */
int export_create_output(const char *input_path, const char *path, struct hind_error *err,
			 struct output *out);

/* Those of --itrace, or the @usual ones if it gave none. */
static inline const char *export_letters(const struct export_job *job, const char *usual)
{
	return job->options.itrace && *job->options.itrace ? job->options.itrace : usual;
}

/* For a sum, in a format that adds nothing up: calls @write with a job for each recording. */
typedef int part_writer(void *context, struct export_job *part, struct hind_error *err);
int export_each_part(const struct export_job *job, part_writer *write, void *context,
		     struct hind_error *err);

/* Builds `job->profile`, of the trace or of one event's samples: see profile_build_any(). */
int export_build_profile(struct export_job *job, unsigned skips, const struct call_sink *sink,
			 struct hind_error *err);
/* For a format that has only paths and weights: see call_tree_make_pause_nodes(). */
int export_outline_paths(struct export_job *job, struct hind_error *err, struct call_outline *out);
/* Whether that profile is weighed by nanoseconds or periods, and not by instructions or samples. */
bool export_weighs_amounts(const struct export_job *job);
void export_job_free(struct export_job *job);

#endif
