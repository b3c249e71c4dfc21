#include "perfdata/tracing_data.h"

#include "base/prefix.h"

static struct span take_sized(struct span *in)
{
	return span_take(in, span_u64(in));
}

struct tracing_reader tracing_reader_of(const struct perf_header *header)
{
	struct tracing_reader reader = { .in = header->features[FEATURE_TRACING_DATA],
					 .subsystem = "ftrace" };
	struct span *in = &reader.in;

	/* The version follows the magic. */
	if (!has_prefix(span_string(in), "\x17\x08\x44tracing"))
		return (struct tracing_reader){ .in.overrun = true };
	in->swapped = span_u8(in);
	reader.long_size = span_u8(in) == 4 ? 4 : 8;
	span_u32(in); /* the page size */

	/* The layouts of ftrace's own pages and entries, which perf's samples do not use. */
	for (int part = 0; part < 2; part++) {
		span_string(in);
		take_sized(in);
	}
	reader.formats_left = span_u32(in);
	return reader;
}

static bool next_subsystem(struct tracing_reader *reader)
{
	if (!reader->is_past_ftrace)
		reader->subsystems_left = span_u32(&reader->in);
	reader->is_past_ftrace = true;
	if (!reader->subsystems_left)
		return false;
	reader->subsystems_left--;
	reader->subsystem = span_string(&reader->in);
	reader->formats_left = span_u32(&reader->in);
	return true;
}

/* A format starts with the lines "name: NAME" and "ID: NUMBER". */
static bool read_name_and_id(struct tracing_format *format)
{
	static const char id_label[] = "\nID: ";
	char start[sizeof(format->name)] = "";
	if (format->text.left)
		memcpy(start, format->text.at, min_u64(format->text.left, sizeof(start) - 1));
	const char *name = start, *id = strstr(start, id_label);
	if (!id)
		return false;

	if (take_prefix(&name, "name: "))
		memcpy(format->name, name, id - name);
	format->id = strtoull(id + strlen(id_label), NULL, 10);
	return true;
}

bool tracing_next_format(struct tracing_reader *reader, struct tracing_format *out)
{
	while (!reader->in.overrun && (reader->formats_left || next_subsystem(reader))) {
		if (!reader->formats_left)
			continue;
		reader->formats_left--;
		*out = (struct tracing_format){ .subsystem = reader->subsystem,
						.text = take_sized(&reader->in) };
		if (read_name_and_id(out))
			return true;
	}
	return false;
}

struct span tracing_strings(struct tracing_reader *reader)
{
	struct span *in = &reader->in;

	span_bytes(in, span_u32(in)); /* kallsyms, which perf leaves empty */
	return span_take(in, span_u32(in));
}
