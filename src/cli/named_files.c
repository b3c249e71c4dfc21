#include "cli/named_files.h"

#include "base/escape.h"
#include "base/options.h"
#include "cli/messages.h"

/* What rows have for code that is in no file. */
#define MADE_UP_NAMES "[unknown],[JIT],[hindtrace]"

void named_files_free(struct named_files *files)
{
	text_free(&files->met);
}

static void meet(struct named_files *files, const char *name)
{
	if (is_listed(files->list, name) && !is_listed(text_terminated(&files->met), name))
		text_printf(&files->met, "%s,", name);
}

void named_files_meet(struct named_files *files, const struct recording *recording)
{
	for (size_t i = 0; files->list && i < image_set_count(recording->images); i++) {
		const struct image *image = image_set_at(recording->images, i);
		meet(files, image_describe(image)->short_name);
		if (files->takes_paths)
			meet(files, image_describe(image)->path);
	}
}

int named_files_warn(struct named_files *files, const struct recording *last,
		     struct hind_error *err)
{
	if (!files->list)
		return 0;
	AUTO_TEXT struct text lines = { 0 };
	AUTO_FREE char *names = strdup(files->list);

	named_files_meet(files, last);
	for (char *rest = names, *name; (name = strsep(&rest, ","));) {
		if (!*name || is_listed(text_terminated(&files->met), name) ||
		    is_listed(MADE_UP_NAMES, name))
			continue;
		text_string(&lines, "no file is called '");
		text_name(&lines, name, 0);
		text_string(&lines, "'; hindtrace report --sort dso lists those that ran\n");
	}
	if (!names || lines.failed || files->met.failed)
		return fail_memory(err);
	print_warnings("--dsos", &lines);
	return 0;
}
