#include "record/tracing_data.h"

#include <errno.h>

#define FTRACE_PREFIX "ftrace/"

static void put_word(struct text *out, uint64_t value, size_t size)
{
	text_bytes(out, &value, size);
}

/* Its size, in @size_size bytes, and its contents. One that cannot be read is empty. */
static void put_file(struct text *out, struct path path, size_t size_size)
{
	AUTO_TEXT struct text contents = { 0 };
	int error = read_regular(path.text, &contents);
	size_t size = error ? 0 : contents.size;
	put_word(out, size, size_size);
	text_bytes(out, contents.bytes, size);
	out->failed |= error == ENOMEM;
}

static bool is_ftrace(const struct event *event)
{
	return !strncmp(event->tracepoint, FTRACE_PREFIX, strlen(FTRACE_PREFIX));
}

/* ftrace's own come first, with no names. Each of the others is listed as a subsystem. */
static void put_formats(struct text *out, const struct event_list *events, const char *tracefs,
			bool ftrace)
{
	uint32_t count = 0;
	vec_for_each(event, &events->all)
		count += event->tracepoint && is_ftrace(event) == ftrace;
	put_word(out, count, sizeof(uint32_t));
	vec_for_each(event, &events->all) {
		if (!event->tracepoint || is_ftrace(event) != ftrace)
			continue;
		if (!ftrace) {
			text_bytes(out, event->tracepoint, strcspn(event->tracepoint, "/"));
			text_char(out, '\0');
			put_word(out, 1, sizeof(uint32_t));
		}
		put_file(out, path_of("%s/events/%s/format", tracefs, event->tracepoint),
			 sizeof(uint64_t));
	}
}

int write_tracing_data(struct perf_writer *writer, const struct event_list *events,
		       struct hind_error *err)
{
	static const char signature[] = "\x17\x08\x44tracing0.6";
	static const char *const layouts[] = { "header_page", "header_event" };
	bool needed = false;
	vec_for_each(event, &events->all)
		needed |= event->tracepoint != NULL;
	if (!needed)
		return 0;

	struct path tracefs = host_tracefs(events->host);
	AUTO_TEXT struct text out = { 0 };
	text_bytes(&out, signature, sizeof(signature));
	text_char(&out, 0); /* little-endian */
	text_char(&out, sizeof(long));
	put_word(&out, events->host->page_size, sizeof(uint32_t));
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		text_bytes(&out, layouts[i], strlen(layouts[i]) + 1);
		put_file(&out, path_of("%s/events/%s", tracefs.text, layouts[i]), sizeof(uint64_t));
	}
	put_formats(&out, events, tracefs.text, true);
	put_formats(&out, events, tracefs.text, false);
	put_word(&out, 0, sizeof(uint32_t)); /* no kallsyms */
	put_file(&out, path_of("%s/printk_formats", tracefs.text), sizeof(uint32_t));
	put_word(&out, 0, sizeof(uint64_t)); /* no names of tasks */
	if (out.failed)
		return fail_memory(err);
	perf_write_feature(writer, FEATURE_TRACING_DATA, out.bytes, out.size);
	return 0;
}
