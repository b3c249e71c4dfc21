/* The only files that a viewer reads for a client: those that debug information names. No request
 * has a path in it. */
#include <errno.h>

#include "image/source_file.h"
#include "report/annotation/json.h"
#include "view/viewer.h"

enum { LONGEST_LINE = 500 };

void source_files_free(struct table *files)
{
	for (struct table_entry *entry = NULL; (entry = table_next(files, entry));) {
		if (entry->pointer)
			source_file_free(entry->pointer);
		free(entry->pointer);
	}
	table_free(files);
}

/* NULL when out of memory. */
static const struct source_file *need_file(const struct viewer *viewer, struct table *files,
					   const char *path)
{
	struct table_entry *entry = table_insert(files, hash_bytes(path, strlen(path)), 0);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	struct source_file *file = entry->pointer = calloc(1, sizeof(*file));
	struct path moved = annotation_source_path(&viewer->options.source, path);
	return !file || source_file_read(file, moved.text) == ENOMEM ? NULL : file;
}

int source_add_line(const struct query *query, struct table *files,
		    const struct hind_location *place, struct hind_error *err)
{
	static const struct source_file none;
	const struct source_file *file =
		place->source_file ? need_file(query->viewer, files, place->source_file) : &none;
	AUTO_TEXT struct text line = { 0 };
	size_t length;

	if (!file)
		return fail_memory(err);
	const char *start = source_file_line(file, place->line, &length);
	if (!start) {
		json_string(query->json, "source", NULL);
		return 0;
	}
	text_bytes(&line, start, min_u64(length, LONGEST_LINE));
	json_take_text(query->json, "source", &line);
	return 0;
}

int answer_annotation(const struct query *query, struct hind_error *err)
{
	struct viewer *viewer = query->viewer;
	struct annotation_options options = viewer->options.source;
	AUTO(filter_free) struct filter filter = { 0 };
	AUTO(annotation_free) struct annotation annotation = { 0 };
	const struct function_total *total;

	TRY(query_filter(query, err, &filter));
	options.function = query_string(query, "function");
	options.dsos = query_string(query, "dso");
	if (!options.function)
		return fail(err, HIND_ERR_ARGUMENT, "give the parameter function");
	/* The page may have cut the name. */
	if (!query_function(query, &viewer->whole.functions, NULL, &total))
		options.function = total->function->name;
	options.profile = (struct profile_options){ .filter = &filter,
						    .progress = handle_progress(viewer->handle),
						    .event = query_string(query, "event") };
	if (!options.profile.event && viewer->counts_calls && viewer->recording->trace.event)
		options.profile.event = viewer->recording->trace.event->name;
	TRY(annotation_build(viewer->recording, &options, err, &annotation));

	json_take_text(query->json, "notes", &annotation.notes);
	json_key(query->json, "annotation");
	annotation_write_json(&annotation, query->json->text);
	return 0;
}
