#include "base/build_id.h"
#include "base/escape.h"
#include "cli/input.h"
#include "cli/messages.h"

enum { BUILD_ID_COLUMN = 2 * BUILD_ID_LONGEST + 1 };

static void add_line(struct text *text, const struct perf_file_build_id *file)
{
	text_printf(text, "%-*s", BUILD_ID_COLUMN, build_id_text(&file->id).digits);
	text_name(text, file->path, 0);
	text_char(text, '\n');
}

static int list_build_ids(const struct perf_file *file, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };

	input_warn_of_file(file);
	vec_for_each(listed, &perf_file_header(file)->build_ids)
		add_line(&text, listed);
	TRY(print_text(&text, err));
	return print_damage(perf_file_damage(file));
}

static int run_buildid_list(void *settings, char **words, struct hind_error *err)
{
	(void)words;
	struct perf_file *file;
	TRY(input_check(settings, err));
	TRY(perf_file_open(input_path(settings), err, &file));
	int status = list_build_ids(file, err);
	perf_file_close(file);
	return status;
}

const struct command buildid_list_command = {
	.name = "buildid-list",
	.summary = "List the build ids in a recording's header",
	.usage = "[-i FILE]",
	.description = "Prints a line for each file, as perf buildid-list does. BOLT runs this to "
		       "check that a recording is of the program that it was given.",
	.examples = (const struct example[]){ { "| grep libc", "See which libc was recorded." },
					      { 0 } },
	.groups = (const struct option_group[]){ { .title = "Options", .options = file_options },
						 { 0 } },
	.settings_size = sizeof(struct input_settings),
	.run = run_buildid_list,
};
