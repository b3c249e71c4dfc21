#include "cli/filter_names.h"

#include "base/escape.h"
#include "base/options.h"
#include "cli/messages.h"

/* What rows have for code that is in no file. */
#define MADE_UP_FILES "[unknown],[JIT],[hindtrace]"

void filter_names_free(struct filter_names *names)
{
	text_free(&names->met_dsos);
	text_free(&names->met_comms);
}

static void meet(const char *list, struct text *met, const char *name)
{
	if (is_listed(list, name) && !is_listed(text_terminated(met), name))
		text_printf(met, "%s,", name);
}

void filter_names_meet(struct filter_names *names, const struct recording *recording)
{
	const struct system *system = recording->system;

	for (size_t i = 0; names->dsos && i < image_set_count(recording->images); i++) {
		const struct image *image = image_set_at(recording->images, i);
		meet(names->dsos, &names->met_dsos, image_describe(image)->short_name);
		if (names->takes_paths)
			meet(names->dsos, &names->met_dsos, image_describe(image)->path);
	}
	for (size_t i = 0; names->comms && system && i < system_thread_count(system); i++) {
		const struct thread *thread = system_thread_at(system, i);
		const char *comm;
		for (size_t number = 0; (comm = system_comm_at(system, thread, number)); number++)
			meet(names->comms, &names->met_comms, comm);
	}
}

static bool is_made_up_file(const char *name)
{
	return is_listed(MADE_UP_FILES, name);
}

/* A thread that no record tells of is called ":TID". */
static bool is_made_up_comm(const char *name)
{
	return *name == ':';
}

struct name_kind {
	const char *option, *noun, *sort_key;
	bool (*is_made_up)(const char *name);
};

static int warn(const struct name_kind *kind, const char *list, struct text *met,
		struct hind_error *err)
{
	if (!list)
		return 0;
	AUTO_TEXT struct text lines = { 0 };
	AUTO_FREE char *names = strdup(list);

	for (char *rest = names, *name; (name = strsep(&rest, ","));) {
		if (!*name || is_listed(text_terminated(met), name) || kind->is_made_up(name))
			continue;
		text_printf(&lines, "no %s is called '", kind->noun);
		text_name(&lines, name, 0);
		text_printf(&lines, "'; hindtrace report --sort %s lists those that ran\n",
			    kind->sort_key);
	}
	if (!names || lines.failed || met->failed)
		return fail_memory(err);
	print_warnings(kind->option, &lines);
	return 0;
}

int filter_names_warn(struct filter_names *names, const struct recording *last,
		      struct hind_error *err)
{
	static const struct name_kind files = { "--dsos", "file", "dso", is_made_up_file },
				      threads = { "--comms", "thread", "comm", is_made_up_comm };

	filter_names_meet(names, last);
	TRY(warn(&files, names->dsos, &names->met_dsos, err));
	return warn(&threads, names->comms, &names->met_comms, err);
}
