/* Finds the events and the features: in the sections of a file, or among the records of a pipe. */
#include "perfdata/internal.h"
#include "perfdata/reader.h"

/* Real headers take a few megabytes. The limit keeps a damaged size from taking all memory. */
enum { MAX_HEADER_BYTES = 128 << 20 };

struct feature_section {
	uint64_t offset, size;
};

static struct feature_section take_section(struct span *in)
{
	uint64_t offset = span_u64(in);
	return (struct feature_section){ .offset = offset, .size = span_u64(in) };
}

/* Reads as much of @section as there is into the arena. @what names it in a message. */
static int load_section(struct perf_file *file, struct feature_section section, const char *what,
			struct hind_error *err, struct span *out)
{
	const struct perf_part *part = &file->parts.items[0];
	uint64_t size = min_u64(section.size, part->size - min_u64(section.offset, part->size));
	if (size < section.size)
		perf_damage_note(&file->damage, DAMAGE_CUT_SHORT, part->name, part->size,
				 "it ends before the end of its %s", what);
	if (size > MAX_HEADER_BYTES - file->header_bytes) {
		perf_damage_note(&file->damage, DAMAGE_BAD_BYTES, part->name, section.offset,
				 "its %s would take the header past %d MiB", what,
				 MAX_HEADER_BYTES >> 20);
		size = 0;
	}
	file->header_bytes += size;

	void *bytes = arena_alloc(&file->arena, size);
	if (!bytes)
		return fail_memory(err);
	*out = span_of(bytes, size, file->header.swapped);
	return read_exactly(part->fd, part->name, section.offset, bytes, size, err);
}

static int load_feature(struct perf_file *file, uint64_t feature, struct feature_section section,
			struct hind_error *err)
{
	struct span bytes;
	TRY(load_section(file, section, "description of the machine", err, &bytes));
	file->feature_offsets[feature] = section.offset;
	if (bytes.left || !section.size)
		file->header.features[feature] = bytes;
	return 0;
}

/* Each entry is an attr, and then where its ids are. */
static int read_events(struct perf_file *file, struct feature_section section, uint64_t entry_size,
		       struct hind_error *err)
{
	if (entry_size < PERF_ATTR_MIN_SIZE + PERF_SECTION_SIZE || section.size % entry_size) {
		perf_damage_note(&file->damage, DAMAGE_BAD_BYTES, file->parts.items[0].name,
				 PERF_PIPE_HEADER_SIZE,
				 "its list of events has an impossible size");
		return 0;
	}
	struct span entries;
	TRY(load_section(file, section, "list of events", err, &entries));
	while (entries.left >= entry_size) {
		struct span attr = span_take(&entries, entry_size - PERF_SECTION_SIZE), ids;
		TRY(load_section(file, take_section(&entries), "event ids", err, &ids));
		TRY(perf_event_add(file, attr, ids, err));
	}
	return 0;
}

static bool has_bit(const uint64_t *bits, unsigned bit)
{
	return bits[bit / 64] >> (bit % 64) & 1;
}

/* The bitmap is an array of the writer's longs, whose size the file does not give. It matters only
 * for a big-endian writer, and every perf writes the host name. */
static void take_feature_bits(struct span *in, uint64_t *bits)
{
	for (size_t i = 0; i < FEATURE_BITS / 64; i++)
		bits[i] = span_u64(in);
	if (!in->swapped || has_bit(bits, FEATURE_HOSTNAME) ||
	    !has_bit(bits, FEATURE_HOSTNAME + 32))
		return;
	for (size_t i = 0; i < FEATURE_BITS / 64; i++)
		bits[i] = bits[i] << 32 | bits[i] >> 32;
}

/* After the records comes a table with a section for each bit that is set. */
static int read_features(struct perf_file *file, const uint64_t *bits, struct hind_error *err)
{
	struct feature_section section = { .offset = file->parts.items[0].end };
	for (size_t i = 0; i < FEATURE_BITS / 64; i++)
		section.size += (uint64_t)PERF_SECTION_SIZE * __builtin_popcountll(bits[i]);

	struct span table;
	TRY(load_section(file, section, "description of the machine", err, &table));
	for (unsigned feature = 0; feature < FEATURE_BITS && table.left >= PERF_SECTION_SIZE;
	     feature++)
		if (has_bit(bits, feature))
			TRY(load_feature(file, feature, take_section(&table), err));
	return 0;
}

/* @in is the rest of a file's header. */
static int read_sections(struct perf_file *file, struct span in, struct hind_error *err)
{
	struct perf_part *part = &file->parts.items[0];
	uint64_t entry_size = span_u64(&in), bits[FEATURE_BITS / 64];
	struct feature_section events = take_section(&in);
	struct feature_section data = take_section(&in);
	take_section(&in); /* names of tracepoints, which the tracing data has too */
	take_feature_bits(&in, bits);
	if (in.overrun) {
		perf_damage_note(&file->damage, DAMAGE_CUT_SHORT, part->name, part->size,
				 "it ends inside its header");
		return 0;
	}
	TRY(read_events(file, events, entry_size, err));

	file->has_thread_files = has_bit(bits, FEATURE_DIR_FORMAT);
	file->header.data_offset = data.offset;
	file->header.data_size = data.size;
	part->begin = min_u64(data.offset, part->size);
	/* perf writes the data's size last, and our writer keeps it up to date. Both write the
	 * features last. */
	if (data.size == 0 || !(bits[0] | bits[1] | bits[2] | bits[3])) {
		perf_damage_note(
			&file->damage, DAMAGE_UNFINISHED, part->name, part->size,
			"its recorder was killed or is still running, so the build ids and the last events are missing");
		return 0;
	}
	if (data.size > part->size - part->begin) {
		perf_damage_note(&file->damage, DAMAGE_CUT_SHORT, part->name, part->size,
				 "its header promises more records");
		return 0;
	}
	part->end = part->begin + data.size;
	return read_features(file, bits, err);
}

static int read_attr_record(struct perf_file *file, const struct perf_record *record,
			    struct hind_error *err)
{
	struct span in = perf_record_body(record), start = in;
	span_u32(&start);
	uint32_t size = span_u32(&start);
	struct span attr = span_take(&in, size ? size : PERF_ATTR_MIN_SIZE);
	if (attr.left >= PERF_ATTR_MIN_SIZE)
		return perf_event_add(file, attr, in, err);
	perf_damage_note(&file->damage, DAMAGE_BAD_BYTES, file->parts.items[0].name, record->offset,
			 "an event's description has an impossible size");
	return 0;
}

static int read_feature_record(struct perf_file *file, const struct perf_record *record,
			       struct hind_error *err)
{
	struct span in = perf_record_body(record);
	uint64_t feature = span_u64(&in);
	struct feature_section section = { .offset = record->offset + record->size - in.left,
					   .size = in.left };
	return feature < FEATURE_BITS ? load_feature(file, feature, section, err) : 0;
}

/* Before perf had FEATURE records, a fork of it gave each feature a record type of its own, from
 * the one that now means ID_INDEX. A true ID_INDEX is whole words. */
static bool is_legacy_dialect(const struct perf_record *record)
{
	return record->offset == PERF_PIPE_HEADER_SIZE && record->type == RECORD_ID_INDEX &&
	       record->size % sizeof(uint64_t);
}

static int read_pipe_record(struct perf_file *file, const struct perf_reader *reader,
			    struct hind_error *err)
{
	const struct perf_record *record = &reader->record;
	if (is_legacy_dialect(record))
		return fail_at(
			err, HIND_ERR_UNSUPPORTED, record->offset,
			"%s is in a pipe dialect of a modified perf from 2012, whose record types clash with today's. Record it again with a standard perf",
			file->name);
	switch (record->type) {
	case RECORD_ATTR:
		return read_attr_record(file, record, err);
	case RECORD_FEATURE:
		return read_feature_record(file, record, err);
	case RECORD_TRACING_DATA:
		return load_feature(
			file, FEATURE_TRACING_DATA,
			(struct feature_section){ .offset = record->offset + record->size,
						  .size = reader->payload_size },
			err);
	default:
		return 0;
	}
}

/* A pass of its own, so that every later one sees the same events from its first record on. */
static int read_pipe(struct perf_file *file, struct hind_error *err)
{
	struct perf_part *part = &file->parts.items[0];
	part->begin = PERF_PIPE_HEADER_SIZE;
	file->header.pipe = true;
	file->header.data_offset = part->begin;
	file->header.data_size = part->end - part->begin;

	AUTO(perf_reader_deinit)
	struct perf_reader reader = { .file = file, .damage = &file->damage };
	int status;
	while ((status = perf_reader_next_stored(&reader, err)) > 0)
		TRY(read_pipe_record(file, &reader, err));
	return status;
}

static int check_magic(const struct perf_part *part, const uint8_t *start, size_t size,
		       struct hind_error *err)
{
	if (size == 0)
		return fail(err, HIND_ERR_FORMAT,
			    "%s is empty. Check that the recorder ran, and record it again",
			    part->name);
	size = min_u64(size, sizeof(uint64_t));
	if (memcmp(start, "PERFILE2", size) == 0 || memcmp(start, "2ELIFREP", size) == 0)
		return 0;
	if (memcmp(start, "PERFFILE", size) == 0 || memcmp(start, "ELIFFREP", size) == 0)
		return fail_at(
			err, HIND_ERR_UNSUPPORTED, 0,
			"%s is in the first perf.data format, of perf 3.3 and older. Record it again with a newer perf",
			part->name);
	return fail_at(
		err, HIND_ERR_FORMAT, 0,
		"%s is not a perf.data file. Name one that perf record or hindtrace record wrote, and unpack it first if it is an archive. For a bare PT or SPE trace, use --raw",
		part->name);
}

int perf_header_read(struct perf_file *file, struct hind_error *err)
{
	const struct perf_part *part = &file->parts.items[0];
	uint8_t start[PERF_FILE_HEADER_SIZE] = { 0 };
	size_t size = min_u64(part->size, sizeof(start));
	TRY(read_exactly(part->fd, part->name, 0, start, size, err));
	TRY(check_magic(part, start, size, err));

	file->header.swapped = load_u64(start) != PERF_FILE_MAGIC;
	struct span in = span_of(start, size, file->header.swapped);
	span_u64(&in);
	return span_u64(&in) == PERF_PIPE_HEADER_SIZE ? read_pipe(file, err)
						      : read_sections(file, in, err);
}
