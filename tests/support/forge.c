#include "support/forge.h"

#include <zstd.h>

void forge_free(struct forge *forge)
{
	text_free(&forge->text);
}

static void store(const struct forge *forge, size_t at, uint64_t value, size_t size)
{
	assert_false(forge->text.failed);
	for (size_t i = 0; i < size; i++)
		forge->text.bytes[at + (forge->big_endian ? size - 1 - i : i)] = value >> 8 * i;
}

static void put_number(struct forge *forge, uint64_t value, size_t size)
{
	text_repeat(&forge->text, 0, size);
	store(forge, forge->text.size - size, value, size);
}

static void put_string(struct forge *forge, const char *string, bool with_length)
{
	size_t size = align_up(strlen(string) + 1, 8);
	if (with_length)
		put_number(forge, size, 4);
	text_string(&forge->text, string);
	text_repeat(&forge->text, 0, size - strlen(string));
}

void forge_put(struct forge *forge, const char *layout, ...)
{
	va_list values;
	va_start(values, layout);
	for (; *layout; layout++) {
		if (*layout == 's' || *layout == 'S')
			put_string(forge, va_arg(values, const char *), *layout == 'S');
		else if (*layout == '8')
			put_number(forge, va_arg(values, uint64_t), 8);
		else
			put_number(forge, va_arg(values, unsigned), *layout - '0');
	}
	va_end(values);
}

void forge_begin(struct forge *forge, uint32_t type, uint16_t misc)
{
	forge->record_start = forge->text.size;
	forge_put(forge, "422", type, misc, 0);
}

void forge_end(struct forge *forge)
{
	store(forge, forge->record_start + 6, forge->text.size - forge->record_start, 2);
}

void forge_trailer(struct forge *forge, uint64_t time)
{
	forge_put(forge, "448448", 100, 101, time, 3, 0, U64(FORGE_TRACE_ID));
	forge_end(forge);
}

void forge_sample(struct forge *forge, uint64_t ip, uint64_t time)
{
	forge_record(forge, RECORD_SAMPLE, MISC_USER, "8844844", U64(FORGE_CYCLES_ID), ip, 100, 101,
		     time, 3, 0);
}

void forge_aux_sample(struct forge *forge, uint64_t time, const char *eight_bytes)
{
	forge_record(forge, RECORD_SAMPLE, MISC_USER, "88448448", U64(FORGE_TRACE_ID), U64(0xa),
		     100, 101, time, 3, 0, U64(8));
	text_bytes(&forge->text, eight_bytes, 8);
	forge_end(forge);
}

void forge_compressed(struct forge *forge, const struct forge *records, uint32_t type, size_t piece)
{
	size_t room = ZSTD_compressBound(records->text.size);
	AUTO_FREE char *packed = malloc(room);
	size_t size = ZSTD_compress(packed, room, records->text.bytes, records->text.size, 1);
	assert_false(ZSTD_isError(size));
	for (size_t at = 0; at < size; at += piece) {
		uint64_t length = min_u64(piece, size - at);
		forge_begin(forge, type, 0);
		forge_put(forge, type == RECORD_COMPRESSED2 ? "8" : "", length);
		text_bytes(&forge->text, packed + at, length);
		if (type == RECORD_COMPRESSED2)
			text_repeat(&forge->text, 0, align_up(length, 8) - length);
		forge_end(forge);
	}
}

static void put_attr(struct forge *forge, bool trace, struct forge_form form)
{
	size_t end = forge->text.size + form.attr_size;
	uint64_t fields = SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU;
	forge_put(forge, "448888", trace ? 8 : 0, form.attr_size, U64(trace ? 0x2001 : 0),
		  U64(4000), fields | (trace ? SAMPLE_AUX : 0), U64(0));

	/* exclude_kernel, exclude_hv, precise_ip = 1, sample_id_all and exclude_guest */
	uint64_t little = 1 << 5 | 1 << 6 | 1 << 15 | !form.untimed << 18 | 1 << 20;
	uint64_t big = U64(1) << 58 | U64(1) << 57 | U64(1) << 47 | U64(!form.untimed) << 45 |
		       U64(1) << 43;
	forge_put(forge, "8448", forge->big_endian ? big : little, 0, 0, U64(0xc1));
	forge_put(forge, "888448422448", U64(0xc2), U64(0), U64(0), 0, 7, U64(0), 0, 127, 0, 0, 0,
		  U64(0));
	forge_put(forge, "88", U64(0xc3), U64(0xc4));
	text_repeat(&forge->text, 0x55, form.attr_size);
	forge->text.size = end;
}

static const unsigned features[] = {
	FEATURE_BUILD_ID,
	FEATURE_HOSTNAME,
	FEATURE_ARCH,
	FEATURE_NRCPUS,
	FEATURE_TOTAL_MEM,
	FEATURE_CMDLINE,
	FEATURE_EVENT_DESC,
	FEATURE_PMU_MAPPINGS,
	FEATURE_GROUP_DESC,
	FEATURE_SAMPLE_TIME,
	FEATURE_DIR_FORMAT,
	FEATURE_CLOCK_DATA,
	200,
};

static bool has_feature(unsigned feature, struct forge_form form)
{
	return feature != FEATURE_DIR_FORMAT || form.directory;
}

static void put_build_id(struct forge *forge)
{
	forge_record(forge, RECORD_BUILD_ID, MISC_USER | MISC_BUILD_ID_SIZE, "4", -1);
	text_bytes(&forge->text, "0123456789abcdef\0\0\0\0\x10\0\0", 24);
	forge_put(forge, "s", "/bin/true");
	forge_end(forge);
}

static void put_feature(struct forge *forge, unsigned feature)
{
	switch (feature) {
	case FEATURE_BUILD_ID:
		put_build_id(forge);
		break;
	case FEATURE_HOSTNAME:
	case FEATURE_ARCH:
		forge_put(forge, "S", feature == FEATURE_ARCH ? "s390x" : "box");
		break;
	case FEATURE_NRCPUS:
		forge_put(forge, "44", 8, 6);
		break;
	case FEATURE_CMDLINE:
		forge_put(forge, "4SS", 2, "perf", "record");
		break;
	case FEATURE_EVENT_DESC:
		forge_put(forge, "4444S44S8", 2, 4, 0, 0, "", 0, 1, "trace//u",
			  U64(FORGE_TRACE_ID));
		break;
	case FEATURE_PMU_MAPPINGS:
		forge_put(forge, "44S", 1, 8, "trace");
		break;
	case FEATURE_GROUP_DESC:
		forge_put(forge, "4S44", 1, "pair", 0, 2);
		break;
	case FEATURE_CLOCK_DATA:
		forge_put(forge, "4488", 1, 7, U64(1000), U64(2000));
		break;
	default:
		forge_put(forge, "88", U64(feature), U64(feature + 1));
	}
}

static void put_pipe(struct forge *out, const struct forge *records, struct forge_form form)
{
	forge_put(out, "88", PERF_FILE_MAGIC, U64(PERF_PIPE_HEADER_SIZE));
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		if (features[i] == FEATURE_BUILD_ID || !has_feature(features[i], form))
			continue;
		forge_record(out, RECORD_FEATURE, 0, "8", U64(features[i]));
		put_feature(out, features[i]);
		forge_end(out);
	}
	for (int trace = 0; trace < 2; trace++) {
		forge_begin(out, RECORD_ATTR, 0);
		put_attr(out, trace, form);
		forge_put(out, trace ? "8" : "88", U64(trace ? FORGE_TRACE_ID : 11),
			  U64(FORGE_CYCLES_ID));
		forge_end(out);
	}
	put_build_id(out);
	text_bytes(&out->text, records->text.bytes, records->text.size);
}

static void put_feature_bits(struct forge *out, struct forge_form form)
{
	unsigned width = form.narrow ? 32 : 64;
	for (unsigned word = 0; word < FEATURE_BITS / width; word++) {
		uint64_t bits = 0;
		for (size_t i = 0; i < COUNT_OF(features); i++)
			if (features[i] / width == word && has_feature(features[i], form))
				bits |= U64(1) << features[i] % width;
		put_number(out, bits, width / 8);
	}
}

static void put_file(struct forge *out, const struct forge *records, struct forge_form form)
{
	uint64_t ids = PERF_FILE_HEADER_SIZE, attrs = ids + 24, entry_size = form.attr_size + 16;
	forge_put(out, "888888888", PERF_FILE_MAGIC, ids, entry_size, attrs, 2 * entry_size,
		  attrs + 2 * entry_size, U64(form.killed ? 0 : records->text.size), U64(0),
		  U64(0));
	put_feature_bits(out, form);
	forge_put(out, "888", U64(11), U64(FORGE_CYCLES_ID), U64(FORGE_TRACE_ID));
	put_attr(out, false, form);
	forge_put(out, "88", ids, U64(16));
	put_attr(out, true, form);
	forge_put(out, "88", ids + 16, U64(8));
	text_bytes(&out->text, records->text.bytes, records->text.size);
	if (form.killed)
		return;

	size_t entry = out->text.size;
	text_repeat(&out->text, 0, 16 * (COUNT_OF(features) - !form.directory));
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		if (!has_feature(features[i], form))
			continue;
		size_t start = out->text.size;
		put_feature(out, features[i]);
		store(out, entry, start, 8);
		store(out, entry + 8, out->text.size - start, 8);
		entry += 16;
	}
}

const char *forge_file(const char *name, const struct forge *records, struct forge_form form)
{
	AUTO_FORGE struct forge out = { .big_endian = records->big_endian };
	form.attr_size = form.attr_size ? form.attr_size : 128;
	(form.pipe ? put_pipe : put_file)(&out, records, form);
	const char *path = scratch(name);
	write_file(path, out.text.bytes, out.text.size);
	return path;
}

struct perf_file *open_perf_file(const char *path)
{
	struct hind_error err;
	struct perf_file *file = NULL;
	assert_ok(perf_file_open(path, &err, &file), &err);
	return file;
}

const char *list_records(const struct perf_file *file, enum perf_order order)
{
	struct hind_error err;
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	assert_ok(perf_cursor_open(file, order, &err, &cursor), &err);

	AUTO_TEXT struct text list = { 0 };
	const struct perf_record *record;
	int status;
	for (uint64_t count = 0; (status = perf_cursor_next(cursor, &err, &record)) > 0; count++) {
		assert_int_equal(record->sequence, count);
		assert_int_equal((uintptr_t)record->bytes % 8, 0);
		if (record->type == RECORD_SAMPLE) {
			struct perf_sample sample;
			perf_record_sample(record, &sample);
			text_hex(&list, sample.ip, 0);
		} else {
			text_string(&list, perf_record_name(record->type));
		}
		text_char(&list, ' ');
	}
	assert_ok(status, &err);
	return format("%s", text_terminated(&list));
}
