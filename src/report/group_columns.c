#include "report/group_columns.h"

#include "base/options.h"

void row_draft_free(struct row_draft *draft)
{
	arena_free(&draft->texts);
}

void row_draft_add(struct row_draft *draft, struct column column, struct datum value)
{
	draft->columns[draft->count] = column;
	draft->values[draft->count++] = value;
}

struct datum row_draft_text(struct row_draft *draft, struct text *text)
{
	const char *copy = arena_text(&draft->texts, text);

	draft->failed |= !copy;
	text->size = 0;
	return datum_string(copy ? copy : "");
}

static void text_source(struct text *text, const struct group *group, unsigned keys)
{
	text_string(text, group->file ? basename(group->file) : "??");
	if (keys & GROUP_BY_LINE)
		text_printf(text, ":%u", group->line);
}

static void add_source(struct row_draft *draft, const struct group *group, unsigned keys,
		       unsigned known, bool titled)
{
	AUTO_TEXT struct text text = { 0 };
	bool has_line = keys & GROUP_BY_LINE;
	struct column place = { .name = has_line ? "srcline" : "srcfile", .type = DATUM_TEXT };

	if (titled)
		place.title = has_line ? "source line" : "source file";
	if (known & GROUP_SOURCE_KEYS)
		text_source(&text, group, known);
	row_draft_add(draft, place, row_draft_text(draft, &text));
	row_draft_add(draft, (struct column){ .name = "file", .type = DATUM_TEXT },
		      datum_string(group->file ? group->file : ""));
	if (has_line)
		row_draft_add(draft, (struct column){ .name = "line", .type = DATUM_UNSIGNED },
			      datum_if(known & GROUP_BY_LINE, group->line));
}

static void add_id(struct row_draft *draft, const char *name, bool titled, int32_t id)
{
	row_draft_add(draft,
		      (struct column){
			      .name = name, .title = titled ? name : NULL, .type = DATUM_SIGNED },
		      datum_id(id));
}

void row_draft_add_group(struct row_draft *draft, const struct group *group, unsigned keys,
			 unsigned known, bool titled)
{
	const unsigned has_pid = GROUP_BY_PROCESS | GROUP_BY_THREAD;
	const char *comm = group->comm		? group->comm
			   : group->thread_name ? group->thread_name
						: group->process_name;

	if (keys & GROUP_SOURCE_KEYS)
		add_source(draft, group, keys, known, titled);
	if (keys & (GROUP_BY_COMM | has_pid))
		row_draft_add(draft,
			      (struct column){ .name = "comm",
					       .title = titled ? "command" : NULL,
					       .type = DATUM_TEXT },
			      datum_string(comm ? comm : ""));
	if (keys & has_pid)
		add_id(draft, "pid", titled, known & has_pid ? group->pid : -1);
	if (keys & GROUP_BY_THREAD)
		add_id(draft, "tid", titled, known & GROUP_BY_THREAD ? group->tid : -1);
	if (keys & GROUP_BY_CPU)
		add_id(draft, "cpu", titled, known & GROUP_BY_CPU ? group->cpu : -1);
}

int row_draft_finish(struct row_draft *draft, struct grid *grid, struct hind_error *err)
{
	draft->columns[draft->count] = (struct column){ 0 };
	draft->count = 0;
	grid->columns = draft->columns;
	return draft->failed ? fail_memory(err) : grid_add_row(grid, draft->values, err);
}

static void text_key(struct text *text, const struct group *group, unsigned key)
{
	if (key == GROUP_BY_COMM)
		text_string(text, group->comm);
	else if (key == GROUP_BY_PROCESS)
		text_printf(text, "%d:%s", group->pid, group->process_name);
	else if (key == GROUP_BY_THREAD)
		text_printf(text, "%d:%s", group->tid, group->thread_name);
	else if (key == GROUP_BY_CPU)
		text_printf(text, "CPU %d", group->cpu);
	else if (key == GROUP_BY_DSO)
		text_string(text, group->dso);
	else if (key == GROUP_BY_SYMBOL)
		text_string(text, group->function->name);
	else
		text_source(text, group, key);
}

void text_group(struct text *text, const struct group *group, unsigned keys)
{
	if (keys & GROUP_BY_LINE)
		keys &= ~GROUP_BY_FILE;
	for (; keys; keys &= keys - 1) {
		text_key(text, group, keys & -keys);
		text_string(text, keys & (keys - 1) ? "  " : "");
	}
}

int grid_sort_by_groups(struct grid *grid, struct hind_error *err)
{
	AUTO_TEXT struct text keys = { 0 };

	for (const struct column *column = grid->columns; column->name; column++)
		if (column->type == DATUM_TEXT || is_listed("pid,tid,cpu", column->name))
			text_printf(&keys, "%s,", column->name);
	const char *list = text_terminated(&keys);
	return keys.failed ? fail_memory(err) : grid_sort(grid, list, err);
}
