#include "system/tracepoints.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <traceevent/event-parse.h>

#include "base/escape.h"
#include "base/pages.h"
#include "base/prefix.h"
#include "base/table.h"
#include "perfdata/tracing_data.h"
#include "system/print_bytes.h"
#include "system/print_format.h"
#include "system/print_sizes.h"

/* libtraceevent trusts the offsets in formats and samples, which have 16 bits each. It gets a copy
 * of the sample with enough zeros after it for the largest offset plus the largest length. */
enum { PADDED_SIZE = 3 << 16, FIELD_LIMIT = 1 << 16 };

/* Many times the size of any in the kernel. */
enum { LONGEST_FORMAT = 1 << 18 };
enum { ROOM_TO_PARSE = 64 * LONGEST_FORMAT };

struct tracepoints {
	struct tep_handle *parser;
	struct table formats;	     /* by id */
	const struct layout *kernel; /* of the sample being printed */
	struct trace_seq line;
	uint8_t padded[PADDED_SIZE];
};

static bool fields_in_range(const struct tep_format_field *field)
{
	for (; field; field = field->next) {
		if (field->offset < 0 || field->offset >= FIELD_LIMIT || field->size < 0 ||
		    field->size >= FIELD_LIMIT)
			return false;
		/* It is an offset and a length. The library's guess at a missing length
		 * can wrap. */
		if ((field->flags & TEP_FIELD_IS_DYNAMIC) && field->size != sizeof(uint32_t))
			return false;
	}
	return true;
}

/* NULL if it is unusable. One whose expressions are not safe prints a plain list of its fields. */
static struct tep_event *parse_format(struct tep_handle *parser, char *text, const char *subsystem)
{
	static const char label[] = "\nprint fmt: \"";
	char *line = strstr(text, label);
	if (!line || !line[strlen(label)] || strlen(text) > LONGEST_FORMAT)
		return NULL;
	char *quote = line + strlen(label) - 1;

	*line = '\0';
	if (!print_format_fields_are_safe(text))
		return NULL;
	bool safe = print_format_is_safe(text, quote);
	*line = '\n';
	if (!safe)
		memcpy(quote, "\"\"", sizeof("\"\""));

	struct tep_event *format = NULL;
	/* libtraceevent keeps its place in the text in globals, whichever parser is at work.
	 * Locking the process's own folder makes its threads take turns, with no global of ours. */
	AUTO_CLOSE int lock = open("/proc/self", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	while (lock >= 0 && flock(lock, LOCK_EX) < 0 && errno == EINTR)
		continue;
	int failure = tep_parse_format(parser, &format, text, strlen(text), subsystem);
	if (failure || !format || !fields_in_range(format->format.common_fields) ||
	    !fields_in_range(format->format.fields))
		return NULL;
	if (!safe)
		format->flags |= TEP_EVENT_FL_FAILED;
	return format;
}

/* Release it with free(). NULL when out of memory. */
static char *as_string(struct span part)
{
	return strndup(part.left ? (const char *)part.at : "", part.left);
}

/* libtraceevent does not check all of its allocations, so it only starts with memory to spare. */
static bool has_room_to_parse(void)
{
	void *spare = pages_alloc(ROOM_TO_PARSE);
	bool has_room = spare;
	pages_free(spare, ROOM_TO_PARSE);
	return has_room;
}

static int read_formats(struct tracepoints *tracepoints, const struct table *wanted,
			struct tracing_reader *reader, struct hind_error *err)
{
	for (struct tracing_format stored; tracing_next_format(reader, &stored);) {
		if (!table_number(wanted, stored.id, 0))
			continue;
		AUTO_FREE char *original = as_string(stored.text);
		AUTO_TEXT struct text text = { 0 };
		if (original && !print_bytes_rewrite(original, &text))
			continue;
		text_terminated(&text);
		if (!original || text.failed || !has_room_to_parse())
			return fail_memory(err);
		errno = 0;
		struct tep_event *format =
			parse_format(tracepoints->parser, text.bytes, stored.subsystem);
		if (!format && errno == ENOMEM)
			return fail_memory(err);
		if (!format)
			continue;

		struct table_entry *entry = table_insert(&tracepoints->formats, format->id, 0);
		if (!entry)
			return fail_memory(err);
		entry->pointer = format;
	}
	return 0;
}

/* The kernel's constant strings, which some tracepoints record by address. */
static int read_strings(struct tracepoints *tracepoints, struct span part, struct hind_error *err)
{
	static const char separator[] = " : ";
	AUTO_FREE char *lines = as_string(part);
	if (!lines)
		return fail_memory(err);

	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		uint64_t address = strtoull(line, &line, 16);
		if (!has_prefix(line, separator))
			continue;
		/* The library takes off the quotes and a final \n without checking the length. */
		const char *quoted = line + strlen(separator);
		if (strlen(quoted) >= strlen("\"\\n\"") &&
		    tep_register_print_string(tracepoints->parser, quoted, address) != 0)
			return fail_memory(err);
	}
	return 0;
}

static int read_tracing_data(struct tracepoints *tracepoints, const struct table *wanted,
			     struct tracing_reader reader, struct hind_error *err)
{
	struct tep_handle *parser = tracepoints->parser;

	tep_set_file_bigendian(parser, reader.in.swapped ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_local_bigendian(parser, TEP_LITTLE_ENDIAN);
	tep_set_long_size(parser, reader.long_size);
	TRY(read_formats(tracepoints, wanted, &reader, err));
	return read_strings(tracepoints, tracing_strings(&reader), err);
}

/* Moves *@address to the start of its function, and gives that function's name. */
static char *name_function(void *data, unsigned long long *address, char **module)
{
	const struct tracepoints *tracepoints = data;
	const struct mapping *mapping = layout_find(tracepoints->kernel, *address);
	if (!mapping)
		return NULL;
	uint64_t offset = mapping_offset(mapping, *address);
	const struct symbol *symbol = image_symbol_at(mapping->image, offset);
	if (!symbol)
		return NULL;

	*address -= offset - symbol->start;
	*module = NULL;
	return (char *)image_symbol_name(mapping->image, symbol);
}

static int read_header(struct tracepoints *tracepoints, const struct perf_header *header,
		       struct hind_error *err)
{
	if (tep_set_function_resolver(tracepoints->parser, name_function, tracepoints) != 0 ||
	    !print_bytes_register(tracepoints->parser))
		return fail_memory(err);

	AUTO(table_free) struct table wanted = { 0 };
	vec_for_each(event, &header->events) {
		if ((*event)->attr.type != EVENT_TRACEPOINT)
			continue;
		struct table_entry *entry = table_insert(&wanted, (*event)->attr.config, 0);
		if (!entry)
			return fail_memory(err);
		entry->number = 1;
	}
	return read_tracing_data(tracepoints, &wanted, tracing_reader_of(header), err);
}

int tracepoints_load(const struct perf_header *header, struct hind_error *err,
		     struct tracepoints **out)
{
	struct tracepoints *tracepoints = calloc(1, sizeof(*tracepoints));
	if (!tracepoints)
		return fail_memory(err);
	trace_seq_init(&tracepoints->line);
	tracepoints->parser = tep_alloc();

	int status = tracepoints->parser && tracepoints->line.buffer
			     ? read_header(tracepoints, header, err)
			     : fail_memory(err);
	if (status < 0) {
		tracepoints_destroy(tracepoints);
		return status;
	}
	*out = tracepoints;
	return 0;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
	if (!tracepoints)
		return;
	if (tracepoints->parser)
		tep_free(tracepoints->parser);
	trace_seq_destroy(&tracepoints->line);
	table_free(&tracepoints->formats);
	free(tracepoints);
}

struct tep_event *tracepoints_format(const struct tracepoints *tracepoints,
				     const struct perf_sample *sample)
{
	const struct perf_attr *attr = &sample->event->attr;
	if (attr->type != EVENT_TRACEPOINT || !sample->raw_size || sample->raw_size >= FIELD_LIMIT)
		return NULL;
	return table_pointer(&tracepoints->formats, attr->config, 0);
}

bool tracepoints_list_fields(const struct tracepoints *tracepoints, const struct perf_event *event,
			     struct text *text)
{
	const struct tep_event *format =
		table_pointer(&tracepoints->formats, event->attr.config, 0);
	const struct tep_format_field *first = format ? format->format.fields : NULL;

	for (const struct tep_format_field *field = first; field; field = field->next) {
		text_string(text, field == first ? "" : ",");
		text_name(text, field->name, 0);
	}
	return first;
}

bool tracepoints_number(struct tracepoints *tracepoints, const struct perf_sample *sample,
			const char *name, uint64_t *out)
{
	struct tep_event *format = tracepoints_format(tracepoints, sample);
	struct tep_format_field *field = format ? tep_find_any_field(format, name) : NULL;
	unsigned long long value;
	if (!field || (size_t)field->offset + field->size > sample->raw_size ||
	    tep_read_number_field(field, sample->raw, &value) != 0)
		return false;
	*out = value;
	return true;
}

/* False if the field is not within @raw. */
static bool read_field(const struct tep_format_field *format, struct span raw,
		       struct hind_field *out)
{
	struct span in = raw;
	span_bytes(&in, format->offset);
	/* An array with no size is the rest of the sample. */
	struct span data = span_take(&in, format->size ? (size_t)format->size : in.left);

	if (format->flags & TEP_FIELD_IS_DYNAMIC) {
		uint32_t place = span_u32(&data);
		bool is_relative = format->flags & TEP_FIELD_IS_RELATIVE;
		if (data.overrun)
			return false;
		span_bytes(&raw,
			   (place & 0xffff) + (is_relative ? format->offset + format->size : 0));
		data = span_take(&raw, place >> 16);
	}
	if (data.overrun || !data.at)
		return false;

	*out = (struct hind_field){ .name = format->name,
				    .number = 0,
				    .data = data.at,
				    .size = data.left,
				    .type = HIND_FIELD_BYTES };
	bool is_array =
		format->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || !format->size;
	/* libtraceevent takes an array of u8, such as an IP address, for a string too. */
	if (is_array && strstr(format->type, "char") && !strstr(format->type, "unsigned") &&
	    !strchr(format->type, '*')) {
		out->type = HIND_FIELD_STRING;
		out->size = strnlen((const char *)data.at, data.left);
	} else if (!is_array && data.left <= 8 && !(data.left & (data.left - 1))) {
		unsigned unused = 64 - 8 * data.left;
		uint64_t bits = 0;
		memcpy(&bits, data.at, data.left);
		bits = data.swapped ? __builtin_bswap64(bits) : bits << unused;
		bool is_signed = format->flags & TEP_FIELD_IS_SIGNED;
		*out = (struct hind_field){
			.name = format->name,
			.number = is_signed ? (uint64_t)((int64_t)bits >> unused) : bits >> unused,
			.type = is_signed ? HIND_FIELD_SIGNED : HIND_FIELD_UNSIGNED
		};
	}
	return true;
}

bool tracepoints_fields(const struct tracepoints *tracepoints, const struct perf_sample *sample,
			field_list *out)
{
	const struct tep_event *format = tracepoints_format(tracepoints, sample);
	if (!format)
		return true;

	struct span raw =
		span_of(sample->raw, sample->raw_size, tep_is_file_bigendian(tracepoints->parser));
	for (const struct tep_format_field *next = format->format.fields; next; next = next->next) {
		struct hind_field field;
		if (read_field(next, raw, &field) && !vec_push(out, field))
			return false;
	}
	return true;
}

void tracepoints_print(struct tracepoints *tracepoints, const struct perf_sample *sample,
		       const struct layout *kernel, struct text *text)
{
	struct tep_event *format = tracepoints_format(tracepoints, sample);
	if (!format || sample->raw_size < sizeof(uint16_t))
		return;

	/* The library picks the format by the id at the start of the data: make it the event's. */
	uint16_t id = format->id;
	if (tep_is_file_bigendian(tracepoints->parser))
		id = __builtin_bswap16(id);
	memcpy(tracepoints->padded, sample->raw, sample->raw_size);
	memcpy(tracepoints->padded, &id, sizeof(id));

	struct tep_record record = { .data = tracepoints->padded,
				     .size = (int)sample->raw_size,
				     .cpu = sample->cpu };
	tracepoints->kernel = kernel;
	trace_seq_reset(&tracepoints->line);
	int usual_flags = format->flags;
	if (!print_sizes_are_safe(format, tracepoints->padded))
		format->flags |= TEP_EVENT_FL_FAILED;
	tep_print_event(tracepoints->parser, &tracepoints->line, &record, "%s", TEP_PRINT_INFO);
	format->flags = usual_flags;
	trace_seq_terminate(&tracepoints->line);
	memset(tracepoints->padded, 0, sample->raw_size);

	if (tracepoints->line.state == TRACE_SEQ__GOOD)
		text_name(text, tracepoints->line.buffer, 0);
	else
		text->failed = true;
}
