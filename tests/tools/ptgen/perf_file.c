#include "perf_file.h"

#include <linux/perf_event.h>
#include <string.h>

#include "options.h"
#include "records.h"

enum { HEADER_SIZE = 104 };
enum {
	HOSTNAME = 3,
	OSRELEASE,
	VERSION,
	ARCH,
	NRCPUS,
	CPUDESC,
	CPUID,
	CMDLINE = 11,
	EVENT_DESC,
	PMU_MAPPINGS = 16,
	AUXTRACE_INDEX = 18,
	FEATURE_COUNT,
};

static struct byte_buffer features[FEATURE_COUNT];

static void put_string(int feature, const char *text)
{
	size_t size = (strlen(text) + 64) & ~63ul;

	PUT_32(&features[feature], size);
	append_padded(&features[feature], text, size);
}

static uint64_t pt_config(void)
{
	/* A period of N stands for 2^(N + 11) bytes. */
	uint64_t psb_period = 63 - __builtin_clzll(options.psb >> 11 | 1);
	uint64_t timing = CONFIG_TSC | CONFIG_MTC | options.mtc_period << CONFIG_MTC_PERIOD_SHIFT;

	return CONFIG_PT | CONFIG_BRANCH | psb_period << CONFIG_PSB_PERIOD_SHIFT |
	       (options.cyc ? CONFIG_CYC : 0) | (options.noretcomp ? CONFIG_NORETCOMP : 0) |
	       (options.timeless ? 0 : timing);
}

static struct perf_event_attr attr_of(int event)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER |
			       (options.timeless ? 0 : PERF_SAMPLE_TIME) |
			       (options.per_thread ? 0 : PERF_SAMPLE_CPU),
		.read_format = PERF_FORMAT_ID,
		.disabled = event != SWITCH_EVENT,
		.enable_on_exec = event != SWITCH_EVENT,
		.inherit = !options.per_thread,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
	};

	if (event == PT_EVENT) {
		attr.type = PT_PMU_TYPE;
		attr.config = pt_config();
		attr.aux_watermark = options.snapshot ? 0 : options.aux;
	} else if (event == TRACKING_EVENT) {
		attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
		attr.context_switch = !options.per_thread && options.task_switch;
	} else {
		attr.context_switch = 1;
	}
	return attr;
}

/* The ids and the attrs lie between the header and the data, and again in a feature. */
static void describe_events(int unit_count, struct byte_buffer *ids, struct byte_buffer *attrs)
{
	struct byte_buffer *description = &features[EVENT_DESC];

	PUT_32(description, event_count(), sizeof(struct perf_event_attr));
	for (int event = 0; event < event_count(); event++) {
		struct perf_event_attr attr = attr_of(event);
		append(attrs, &attr, sizeof(attr));
		PUT_64(attrs, HEADER_SIZE + ids->size, unit_count * sizeof(uint64_t));
		append(description, &attr, sizeof(attr));
		PUT_32(description, unit_count);
		put_string(EVENT_DESC, event == PT_EVENT ? "intel_pt//u" : "dummy:u");
		for (int i = 0; i < unit_count; i++) {
			PUT_64(ids, event_id(event, i));
			PUT_64(description, event_id(event, i));
		}
	}
}

static void describe_machine(void)
{
	int word_count = 0;

	put_string(HOSTNAME, "ptgen");
	put_string(OSRELEASE, "6.1.0");
	put_string(VERSION, "6.1");
	put_string(ARCH, "x86_64");
	PUT_32(&features[NRCPUS], options.cpus, options.cpus);
	put_string(CPUDESC, "ptgen simulated processor @ 3.00GHz");
	put_string(CPUID, "GenuineIntel,6,106,6");

	while (options.words[word_count])
		word_count++;
	PUT_32(&features[CMDLINE], word_count);
	for (int i = 0; i < word_count; i++)
		put_string(CMDLINE, i ? options.words[i] : "ptgen");

	PUT_32(&features[PMU_MAPPINGS], 2, PERF_TYPE_SOFTWARE);
	put_string(PMU_MAPPINGS, "software");
	PUT_32(&features[PMU_MAPPINGS], PT_PMU_TYPE);
	put_string(PMU_MAPPINGS, "intel_pt");
}

/* A table of offsets and sizes, and then the contents. Gives a bit for each that is there. */
static uint64_t write_features(FILE *file)
{
	struct byte_buffer table = { 0 };
	uint64_t present = 0;

	for (int i = 0; i < FEATURE_COUNT; i++)
		present |= (uint64_t)(features[i].size != 0) << i;
	uint64_t at = ftell(file) + 16 * __builtin_popcountll(present);
	for (int i = 0; i < FEATURE_COUNT; at += features[i++].size)
		if (features[i].size)
			PUT_64(&table, at, features[i].size);
	write_buffer(file, &table);
	for (int i = 0; i < FEATURE_COUNT; i++)
		write_buffer(file, &features[i]);
	return present;
}

void write_perf_file(struct trace_unit *const *units, int count)
{
	struct byte_buffer header = { 0 }, ids = { 0 }, attrs = { 0 };
	struct byte_buffer *index = &features[AUXTRACE_INDEX];
	FILE *file = create_file("%s", options.output);

	describe_machine();
	describe_events(count, &ids, &attrs);
	fseek(file, HEADER_SIZE, SEEK_SET);
	write_buffer(file, &ids);
	write_buffer(file, &attrs);

	uint64_t data_at = ftell(file);
	/* The index starts with its number of entries. */
	PUT_64(index, 0);
	write_records(file, units, count, index);
	ITEMS(*index, uint64_t)[0] = ITEM_COUNT(*index, uint64_t) / 2;
	uint64_t data_size = ftell(file) - data_at, present = write_features(file);

	append(&header, "PERFILE2", 8);
	PUT_64(&header, HEADER_SIZE, sizeof(struct perf_event_attr) + 16, HEADER_SIZE + ids.size,
	       attrs.size, data_at, data_size, 0, 0, present, 0, 0, 0);
	rewind(file);
	write_buffer(file, &header);
	finish_file(file);
}
