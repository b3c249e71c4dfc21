/* Turns the bytes of the features that we use into the members of struct perf_header. */
#include "perfdata/internal.h"

enum { BUILD_ID_FIELD_SIZE = 24 };

int perf_features_add_build_id(struct perf_file *file, uint16_t misc, struct span body,
			       struct hind_error *err)
{
	struct perf_file_build_id entry = { .cpumode = misc & MISC_CPUMODE_MASK };
	entry.pid = (int32_t)span_u32(&body);
	const uint8_t *field = span_bytes(&body, BUILD_ID_FIELD_SIZE);
	if (!field)
		return 0;
	entry.id.size = misc & MISC_BUILD_ID_SIZE
				? min_u64(field[BUILD_ID_LONGEST], BUILD_ID_LONGEST)
				: BUILD_ID_LONGEST;
	memcpy(entry.id.bytes, field, entry.id.size);
	entry.path = arena_string(&file->arena, span_string(&body));
	return entry.path && vec_push(&file->header.build_ids, entry) ? 0 : fail_memory(err);
}

static int parse_build_ids(struct perf_file *file, struct span *in, struct hind_error *err)
{
	while (in->left) {
		span_u32(in);
		uint16_t misc = span_u16(in);
		uint64_t size = span_u16(in);
		TRY(perf_features_add_build_id(file, misc, span_take(in, size - RECORD_HEADER_SIZE),
					       err));
	}
	return 0;
}

static int parse_command_line(struct perf_header *header, struct span *in, struct hind_error *err)
{
	for (uint32_t count = span_u32(in); count && !in->overrun; count--) {
		const char *word = span_counted_string(in);
		if (!in->overrun && !vec_push(&header->command_line, word))
			return fail_memory(err);
	}
	return 0;
}

static int parse_pmus(struct perf_header *header, struct span *in, struct hind_error *err)
{
	for (uint32_t count = span_u32(in); count && !in->overrun; count--) {
		struct perf_pmu pmu = { .type = span_u32(in) };
		pmu.name = span_counted_string(in);
		if (!in->overrun && !vec_push(&header->pmus, pmu))
			return fail_memory(err);
	}
	return 0;
}

static int parse_groups(struct perf_header *header, struct span *in, struct hind_error *err)
{
	for (uint32_t count = span_u32(in); count && !in->overrun; count--) {
		struct perf_group group = { .name = span_counted_string(in) };
		group.leader = span_u32(in);
		group.member_count = span_u32(in);
		if (!in->overrun && !vec_push(&header->groups, group))
			return fail_memory(err);
	}
	return 0;
}

static void parse_event_names(struct perf_header *header, struct span *in)
{
	uint32_t count = span_u32(in), attr_size = span_u32(in);
	for (size_t i = 0; i < min_u64(count, header->events.count); i++) {
		span_bytes(in, attr_size);
		uint32_t id_count = span_u32(in);
		const char *name = span_counted_string(in);
		span_array(in, id_count, sizeof(uint64_t));
		if (*name)
			header->events.items[i]->name = name;
	}
}

static void parse_clock(struct perf_header *header, struct span *in)
{
	uint32_t version = span_u32(in);
	header->clock.clockid = span_u32(in);
	header->clock.wall_ns = span_u64(in);
	header->clock.clock_ns = span_u64(in);
	header->clock.present = version == 1 && !in->overrun;
}

static const char **string_member(struct perf_header *header, unsigned feature)
{
	const char **const members[] = {
		[FEATURE_HOSTNAME] = &header->hostname,
		[FEATURE_OSRELEASE] = &header->os_release,
		[FEATURE_VERSION] = &header->perf_version,
		[FEATURE_ARCH] = &header->arch,
		[FEATURE_CPUDESC] = &header->cpu_description,
		[FEATURE_CPUID] = &header->cpuid,
	};
	return feature < COUNT_OF(members) ? members[feature] : NULL;
}

static int parse_feature(struct perf_file *file, unsigned feature, struct span *in,
			 struct hind_error *err)
{
	struct perf_header *header = &file->header;
	const char **string = string_member(header, feature);
	if (string) {
		const char *value = span_counted_string(in);
		*string = in->overrun ? NULL : value;
	}
	switch (feature) {
	case FEATURE_BUILD_ID:
		return parse_build_ids(file, in, err);
	case FEATURE_CMDLINE:
		return parse_command_line(header, in, err);
	case FEATURE_PMU_MAPPINGS:
		return parse_pmus(header, in, err);
	case FEATURE_GROUP_DESC:
		return parse_groups(header, in, err);
	case FEATURE_EVENT_DESC:
		parse_event_names(header, in);
		return 0;
	case FEATURE_CLOCK_DATA:
		parse_clock(header, in);
		return 0;
	case FEATURE_NRCPUS:
		header->cpus_available = span_u32(in);
		header->cpus_online = span_u32(in);
		return 0;
	case FEATURE_TOTAL_MEM:
		header->total_memory_kb = span_u64(in);
		return 0;
	case FEATURE_SAMPLE_TIME:
		header->first_sample_time = span_u64(in);
		header->last_sample_time = span_u64(in);
		return 0;
	case FEATURE_COMPRESSED:
		span_u32(in); /* version */
		header->compression.type = span_u32(in);
		header->compression.level = span_u32(in);
		header->compression.ratio = span_u32(in);
		return 0;
	default:
		return 0;
	}
}

/* If one event of a group counts branches, the branch stacks of all of them have counters. */
static void mark_groups_that_count_branches(struct perf_header *header)
{
	struct perf_event **events = header->events.items;
	uint64_t end = 0;
	vec_for_each(group, &header->groups) {
		uint64_t first = max_u64(group->leader, end);
		end = max_u64(end, min_u64((uint64_t)group->leader + group->member_count,
					   header->events.count));
		bool counts = false;
		for (uint64_t i = first; i < end; i++)
			counts |=
				(events[i]->attr.branch_sample_type & BRANCH_SAMPLE_COUNTERS) != 0;
		for (uint64_t i = first; i < end; i++)
			events[i]->group_counts_branches = counts;
	}
}

int perf_features_parse(struct perf_file *file, struct hind_error *err)
{
	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		/* perf leaves a feature empty when it finds nothing to say. */
		struct span in = file->header.features[feature];
		if (!in.left)
			continue;
		TRY(parse_feature(file, feature, &in, err));
		if (in.overrun)
			perf_damage_note(&file->damage, DAMAGE_BAD_BYTES, file->parts.items[0].name,
					 file->feature_offsets[feature],
					 "feature %u of its header overruns its size", feature);
	}
	mark_groups_that_count_branches(&file->header);
	return 0;
}
