/* Features: sections after a file's data, or records in a pipe. */
#include "perfdata/writer_state.h"

enum {
	NAME_ALIGNMENT = 64,
	BUILD_ID_FIXED_SIZE = 36, /* the header, the pid and 24 bytes of id */
};

static void put_counted_string(struct text *bytes, const char *string)
{
	size_t size = strlen(string) + 1;
	put_u32(bytes, align_up(size, NAME_ALIGNMENT));
	put_padded(bytes, string, size, NAME_ALIGNMENT);
}

static bool has_feature(const struct perf_writer *writer, size_t feature)
{
	return writer->feature_bits[feature / 64] >> feature % 64 & 1;
}

static struct text *section_of(struct perf_writer *writer, enum perf_feature feature)
{
	writer->feature_bits[feature / 64] |= (uint64_t)1 << feature % 64;
	return &writer->features[feature];
}

static struct text *begin_feature(struct perf_writer *writer, enum perf_feature feature)
{
	struct text *section = section_of(writer, feature);
	section->size = 0;
	return section;
}

static void send_tracing_data(struct perf_writer *writer, const struct text *section)
{
	put_record_header(&writer->buffer, RECORD_TRACING_DATA, 0, RECORD_HEADER_SIZE + 8);
	put_u64(&writer->buffer, align_up(section->size, 8));
	writer_put_payload(writer, section->bytes, section->size, align_up(section->size, 8));
}

static void end_feature(struct perf_writer *writer, enum perf_feature feature)
{
	const struct text *section = &writer->features[feature];
	if (section->failed)
		writer_fail(writer, HIND_ERR_MEMORY, "out of memory");
	if (writer->form == PERF_FORM_FILE)
		return;
	if (feature == FEATURE_TRACING_DATA) {
		send_tracing_data(writer, section);
	} else if (feature == FEATURE_BUILD_ID) {
		perf_write_records(writer, section->bytes, section->size);
	} else if (section->size <= RECORD_MAX_SIZE - 3 * RECORD_HEADER_SIZE) {
		/* A larger one, such as a huge command line, has no form in a pipe. */
		struct text *body = writer_begin_record(writer, RECORD_FEATURE, 0);
		put_u64(body, feature);
		put_padded(body, section->bytes, section->size, 8);
		writer_end_record(writer);
	}
}

void perf_write_feature(struct perf_writer *writer, enum perf_feature feature, const void *bytes,
			size_t size)
{
	text_bytes(begin_feature(writer, feature), bytes, size);
	end_feature(writer, feature);
}

void perf_write_string_feature(struct perf_writer *writer, enum perf_feature feature,
			       const char *value)
{
	put_counted_string(begin_feature(writer, feature), value);
	end_feature(writer, feature);
}

void perf_write_cpu_counts(struct perf_writer *writer, uint32_t available, uint32_t online)
{
	uint32_t counts[] = { available, online };
	perf_write_feature(writer, FEATURE_NRCPUS, counts, sizeof(counts));
}

void perf_write_command_line(struct perf_writer *writer, const char *const *words)
{
	struct text *section = begin_feature(writer, FEATURE_CMDLINE);
	size_t count = 0;
	while (words[count])
		count++;
	put_u32(section, count);
	for (size_t i = 0; i < count; i++)
		put_counted_string(section, words[i]);
	end_feature(writer, FEATURE_CMDLINE);
}

void perf_write_pmus(struct perf_writer *writer, const struct perf_pmu *pmus, size_t count)
{
	struct text *section = begin_feature(writer, FEATURE_PMU_MAPPINGS);
	put_u32(section, count);
	for (size_t i = 0; i < count; i++) {
		put_u32(section, pmus[i].type);
		put_counted_string(section, pmus[i].name);
	}
	end_feature(writer, FEATURE_PMU_MAPPINGS);
}

void perf_write_groups(struct perf_writer *writer, const struct perf_group *groups, size_t count)
{
	struct text *section = begin_feature(writer, FEATURE_GROUP_DESC);
	put_u32(section, count);
	for (size_t i = 0; i < count; i++) {
		put_counted_string(section, groups[i].name);
		put_u32(section, groups[i].leader);
		put_u32(section, groups[i].member_count);
	}
	end_feature(writer, FEATURE_GROUP_DESC);
}

void perf_write_cpu_capabilities(struct perf_writer *writer, const char *const *strings,
				 size_t count)
{
	struct text *section = begin_feature(writer, FEATURE_CPU_PMU_CAPS);
	put_u32(section, count / 2);
	for (size_t i = 0; i < count; i++)
		put_counted_string(section, strings[i]);
	end_feature(writer, FEATURE_CPU_PMU_CAPS);
}

void perf_write_build_id(struct perf_writer *writer, const struct perf_file_build_id *file)
{
	size_t path_size = strlen(file->path) + 1;
	bool pipe = writer->form == PERF_FORM_PIPE;
	size_t padding = pipe ? 4 : 0; /* keeps the records aligned */
	size_t size = BUILD_ID_FIXED_SIZE + align_up(path_size, NAME_ALIGNMENT) + padding;
	if (size > RECORD_MAX_SIZE) {
		writer_fail(writer, HIND_ERR_FORMAT,
			    "cannot write %s: a path of %zu bytes is too long",
			    writer->output->name, path_size);
		return;
	}
	struct text *section = pipe ? begin_feature(writer, FEATURE_BUILD_ID)
				    : section_of(writer, FEATURE_BUILD_ID);
	put_record_header(section, pipe ? RECORD_BUILD_ID : 0, file->cpumode | MISC_BUILD_ID_SIZE,
			  size);
	put_u32(section, file->pid);
	text_bytes(section, file->id.bytes, BUILD_ID_LONGEST);
	put_u32(section, file->id.size);
	put_padded(section, file->path, path_size, NAME_ALIGNMENT);
	text_repeat(section, 0, padding);
	end_feature(writer, FEATURE_BUILD_ID);
}

void writer_describe_events(struct perf_writer *writer, const struct perf_event *events,
			    size_t count)
{
	struct text *section = begin_feature(writer, FEATURE_EVENT_DESC);
	put_u32(section, count);
	put_u32(section, writer->attr_size);
	for (size_t i = 0; i < count; i++) {
		writer_put_attr(writer, section, &events[i].attr);
		put_u32(section, events[i].id_count);
		put_counted_string(section, events[i].name);
		text_bytes(section, events[i].ids, events[i].id_count * sizeof(uint64_t));
	}
	end_feature(writer, FEATURE_EVENT_DESC);
}

static void index_auxtrace(struct perf_writer *writer)
{
	uint64_t count = 0;
	vec_for_each(boundary, &writer->boundaries)
		count += boundary->auxtrace;
	if (!count && !has_feature(writer, FEATURE_AUXTRACE))
		return;
	struct text *section = begin_feature(writer, FEATURE_AUXTRACE);
	put_u64(section, count);
	vec_for_each(boundary, &writer->boundaries) {
		if (boundary->auxtrace) {
			put_u64(section, boundary->offset);
			put_u64(section, AUXTRACE_RECORD_SIZE);
		}
	}
}

void writer_lay_out_features(struct perf_writer *writer, uint64_t data_end, struct text *out)
{
	index_auxtrace(writer);
	uint64_t offset = data_end;
	for (size_t i = 0; i < FEATURE_BITS; i++)
		offset += has_feature(writer, i) ? PERF_SECTION_SIZE : 0;
	for (size_t i = 0; i < FEATURE_BITS; i++) {
		if (has_feature(writer, i)) {
			put_u64(out, offset);
			put_u64(out, writer->features[i].size);
			offset += writer->features[i].size;
		}
	}
	for (size_t i = 0; i < FEATURE_BITS; i++) {
		text_bytes(out, writer->features[i].bytes, writer->features[i].size);
		out->failed |= writer->features[i].failed;
	}
}
