/* The only files that a viewer reads for a client: those that debug information names. No request
 * has a path in it. */
#include "image/files.h"
#include "view/viewer.h"

enum { LONGEST_LINE = 500 };

struct source_lines {
	struct text contents; /* empty if it cannot be read */
	VEC(size_t) line_ends;
};

void source_files_free(struct table *files)
{
	for (struct table_entry *entry = NULL; (entry = table_next(files, entry));) {
		struct source_lines *file = entry->pointer;
		text_free(&file->contents);
		vec_free(&file->line_ends);
		free(file);
	}
	table_free(files);
}

/* NULL when out of memory. */
static const struct source_lines *need_file(const struct viewer *viewer, struct table *files,
					    const char *path)
{
	struct table_entry *entry = table_insert(files, hash_bytes(path, strlen(path)), 0);
	if (!entry || entry->pointer)
		return entry ? entry->pointer : NULL;
	struct source_lines *file = entry->pointer = calloc(1, sizeof(*file));
	if (!file || read_regular(annotation_source_path(&viewer->options.source, path).text,
				  &file->contents))
		return file;

	const struct text *contents = &file->contents;
	for (size_t i = 0; i <= contents->size; i++)
		if ((i == contents->size || contents->bytes[i] == '\n') &&
		    !vec_push(&file->line_ends, i))
			return NULL;
	return file;
}

int source_add_line(const struct query *query, struct table *files,
		    const struct hind_location *place, struct hind_error *err)
{
	static const struct source_lines none;
	const struct source_lines *file =
		place->source_file ? need_file(query->viewer, files, place->source_file) : &none;
	AUTO_TEXT struct text line = { 0 };

	if (!file)
		return fail_memory(err);
	if (!place->line || place->line > file->line_ends.count) {
		json_string(query->json, "source", NULL);
		return 0;
	}
	size_t start = place->line > 1 ? file->line_ends.items[place->line - 2] + 1 : 0;
	size_t length = file->line_ends.items[place->line - 1] - start;
	if (length)
		text_bytes(&line, file->contents.bytes + start, min_u64(length, LONGEST_LINE));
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
	if (!options.profile.event && viewer->survey->overview && viewer->recording->trace.event)
		options.profile.event = viewer->recording->trace.event->name;
	TRY(annotation_build(viewer->recording, &options, err, &annotation));

	json_take_text(query->json, "notes", &annotation.notes);
	json_key(query->json, "annotation");
	annotation_write_json(&annotation, query->json->text);
	return 0;
}
