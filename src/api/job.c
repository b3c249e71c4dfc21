#include "api/job.h"

static int read_option(const struct option_group *groups, const char *option, struct arena *words,
		       void *settings, struct hind_error *err)
{
	char *word = arena_alloc(words, strlen(option) + sizeof("--"));
	if (!word)
		return fail_memory(err);
	stpcpy(stpcpy(word, "--"), option);

	struct command_line line = { 0 };
	bool has_name = !strchr("-=", option[0]);
	if (has_name)
		TRY(options_parse(groups, false, (char *[]){ word, NULL }, settings, err, &line));
	if (!has_name || line.wants_help)
		return fail(err, HIND_ERR_ARGUMENT,
			    "'%s' is no option; give NAME or NAME=VALUE, as in weight=time",
			    option);
	return 0;
}

int job_options_read(const struct option_group *groups, const char *const *options,
		     struct arena *words, void *settings, struct hind_error *err)
{
	for (; options && *options; options++)
		TRY(read_option(groups, *options, words, settings, err));
	return 0;
}

void job_warn(const struct hind_recording *handle, struct text *lines)
{
	const struct hind_options *options = &handle->options;
	if (!options->warn)
		return;

	for (char *line = (char *)text_terminated(lines), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';
		options->warn(options->context, line);
	}
}
