#include "record/plan/tracing_data.h"

#include <errno.h>

static void put_word(struct text *out, uint64_t value, size_t size)
{
	text_bytes(out, &value, size);
}

static void put_name(struct text *out, const char *name)
{
	text_bytes(out, name, strlen(name) + 1);
}

/* @count, in @count_size bytes, and then @part. */
static void put_part(struct text *out, uint64_t count, size_t count_size, const struct text *part)
{
	put_word(out, count, count_size);
	text_bytes(out, part->bytes, part->size);
	out->failed |= part->failed;
}

/* ftrace's own have no names. Each of the others is listed as a subsystem. */
void tracing_data_add(struct tracing_data *data, const char *subsystem, const struct text *format)
{
	struct format_list *list =
		strcmp(subsystem, "ftrace") ? &data->of_others : &data->of_ftrace;
	if (list == &data->of_others) {
		put_name(&list->bytes, subsystem);
		put_word(&list->bytes, 1, sizeof(uint32_t));
	}
	put_part(&list->bytes, format->size, sizeof(uint64_t), format);
	list->count++;
}

int tracing_data_write(const struct tracing_data *data, struct perf_writer *writer,
		       struct hind_error *err)
{
	if (!data->of_ftrace.count && !data->of_others.count)
		return 0;

	AUTO_TEXT struct text out = { 0 };
	put_name(&out, "\x17\x08\x44tracing0.6");
	text_char(&out, 0); /* little-endian */
	text_char(&out, sizeof(long));
	put_word(&out, data->page_size, sizeof(uint32_t));
	put_name(&out, "header_page");
	put_part(&out, data->header_page.size, sizeof(uint64_t), &data->header_page);
	put_name(&out, "header_event");
	put_part(&out, data->header_event.size, sizeof(uint64_t), &data->header_event);
	put_part(&out, data->of_ftrace.count, sizeof(uint32_t), &data->of_ftrace.bytes);
	put_part(&out, data->of_others.count, sizeof(uint32_t), &data->of_others.bytes);
	put_word(&out, 0, sizeof(uint32_t)); /* no kallsyms */
	put_part(&out, data->printk_formats.size, sizeof(uint32_t), &data->printk_formats);
	put_word(&out, 0, sizeof(uint64_t)); /* no names of tasks */
	if (out.failed)
		return fail_memory(err);
	perf_write_feature(writer, FEATURE_TRACING_DATA, out.bytes, out.size);
	return 0;
}

void tracing_data_free(struct tracing_data *data)
{
	text_free(&data->header_page);
	text_free(&data->header_event);
	text_free(&data->printk_formats);
	text_free(&data->of_ftrace.bytes);
	text_free(&data->of_others.bytes);
}

/* One that cannot be read is empty. */
static void load(struct path path, struct text *contents)
{
	int error = read_regular(path.text, contents);
	if (error)
		contents->size = 0;
	contents->failed |= error == ENOMEM;
}

int write_tracing_data(struct perf_writer *writer, const struct event_list *events,
		       struct hind_error *err)
{
	AUTO(tracing_data_free) struct tracing_data data = { .page_size = events->host->page_size };
	struct path tracefs = host_tracefs(events->host);

	vec_for_each(event, &events->all) {
		if (!event->tracepoint)
			continue;
		AUTO_TEXT struct text format = { 0 };
		int length = (int)strcspn(event->tracepoint, "/");
		load(path_of("%s/events/%s/format", tracefs.text, event->tracepoint), &format);
		tracing_data_add(&data, path_of("%.*s", length, event->tracepoint).text, &format);
	}
	if (data.of_ftrace.count || data.of_others.count) {
		load(path_of("%s/events/header_page", tracefs.text), &data.header_page);
		load(path_of("%s/events/header_event", tracefs.text), &data.header_event);
		load(path_of("%s/printk_formats", tracefs.text), &data.printk_formats);
	}
	return tracing_data_write(&data, writer, err);
}
