#include "records.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "options.h"

/* perf's own types of record. */
enum { FINISHED_ROUND = 68, ID_INDEX, AUXTRACE_INFO, AUXTRACE, TIME_CONV = 79 };
enum { AUXTRACE_INTEL_PT = 1, IDS_PER_RECORD = 1000 };
/* Three ticks to the nanosecond. */
enum { TIME_SHIFT = 31, TIME_MULT = 715827883 };
static const uint64_t time_zero = -100000000000000;

struct queued_record {
	uint64_t time, offset, size;
	const struct trace_unit *traced; /* whose bytes follow an AUXTRACE record */
	uint64_t from, to;
};

static struct byte_buffer bytes, queue;

static bool has_cpu_wide_switches(void)
{
	return !options.per_thread && !options.task_switch;
}

int event_count(void)
{
	return has_cpu_wide_switches() ? 3 : 2;
}

uint64_t event_id(int event, int unit_index)
{
	return 100 + 10000 * event + unit_index;
}

static struct queued_record *begin(uint64_t time, uint32_t type, uint16_t misc)
{
	struct queued_record *record = grow(&queue, sizeof(*record));
	struct perf_event_header header = { .type = type, .misc = misc };

	*record = (struct queued_record){ .time = time, .offset = bytes.size };
	append(&bytes, &header, sizeof(header));
	return record;
}

static void end(struct queued_record *record)
{
	record->size = bytes.size - record->offset;
	((struct perf_event_header *)(bytes.data + record->offset))->size = record->size;
}

/* The idle task and the program's parent are processes of their own. */
static int pid_of(int tid)
{
	return tid < TRUTH_PID ? tid : TRUTH_PID;
}

static void put_task(int tid)
{
	PUT_32(&bytes, pid_of(tid), tid);
}

static void put_name(const char *name)
{
	append_padded(&bytes, name, (strlen(name) + 8) & ~7ul);
}

static uint64_t nanoseconds(uint64_t ticks)
{
	return time_zero + (uint64_t)((__uint128_t)ticks * TIME_MULT >> TIME_SHIFT);
}

static void end_with_sample_id(struct queued_record *record, const struct trace_unit *unit, int tid,
			       int event)
{
	put_task(tid);
	if (!options.timeless)
		PUT_64(&bytes, nanoseconds(unit->now));
	if (!options.per_thread)
		PUT_64(&bytes, unit->cpu);
	PUT_64(&bytes, event_id(event, unit->index));
	end(record);
}

void record_exec(const struct trace_unit *unit, int tid, const char *name)
{
	struct queued_record *record =
		begin(unit->now, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	char comm[16];

	snprintf(comm, sizeof(comm), "%s", name);
	put_task(tid);
	put_name(comm);
	end_with_sample_id(record, unit, tid, TRACKING_EVENT);
}

void record_mmap(const struct trace_unit *unit, int tid, uint64_t address,
		 const struct logged_map *map)
{
	struct queued_record *record = begin(unit->now, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	struct stat file = { 0 };

	stat(map->path, &file);
	put_task(tid);
	PUT_64(&bytes, address, map->size, map->offset);
	PUT_32(&bytes, major(file.st_dev), minor(file.st_dev));
	PUT_64(&bytes, file.st_ino, 0);
	PUT_32(&bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	put_name(map->path);
	end_with_sample_id(record, unit, tid, TRACKING_EVENT);
}

static void record_task(const struct trace_unit *unit, uint32_t type, int tid, int parent)
{
	struct queued_record *record = begin(unit->now, type, 0);

	PUT_32(&bytes, TRUTH_PID, pid_of(parent), tid, parent);
	PUT_64(&bytes, nanoseconds(unit->now));
	end_with_sample_id(record, unit, type == PERF_RECORD_EXIT ? tid : parent, TRACKING_EVENT);
}

void record_fork(const struct trace_unit *unit, int tid, int parent)
{
	record_task(unit, PERF_RECORD_FORK, tid, parent);
}

void record_exit(const struct trace_unit *unit, int tid, int parent)
{
	record_task(unit, PERF_RECORD_EXIT, tid, parent);
}

static void record_half_switch(const struct trace_unit *unit, int tid, int other, uint16_t misc)
{
	if (has_cpu_wide_switches()) {
		struct queued_record *record = begin(unit->now, PERF_RECORD_SWITCH_CPU_WIDE, misc);
		put_task(other);
		end_with_sample_id(record, unit, tid, SWITCH_EVENT);
	} else if (tid && !options.per_thread) {
		end_with_sample_id(begin(unit->now, PERF_RECORD_SWITCH, misc), unit, tid,
				   TRACKING_EVENT);
	}
}

void record_switch(const struct trace_unit *unit, int from, int to)
{
	record_half_switch(unit, from, to, PERF_RECORD_MISC_SWITCH_OUT);
	record_half_switch(unit, to, from, 0);
}

/* The kernel sends one for each thread on each CPU. */
void record_itrace_start(const struct trace_unit *unit, int tid)
{
	static struct byte_buffer seen;
	uint64_t key = (uint64_t)unit->index << 32 | tid;

	for (size_t i = 0; i < ITEM_COUNT(seen, uint64_t); i++)
		if (ITEMS(seen, uint64_t)[i] == key)
			return;
	PUT_64(&seen, key);
	struct queued_record *record = begin(unit->now, PERF_RECORD_ITRACE_START, 0);
	put_task(tid);
	end_with_sample_id(record, unit, tid, PT_EVENT);
}

void record_aux(const struct trace_unit *unit, int tid, uint64_t from)
{
	struct queued_record *record = begin(unit->now, PERF_RECORD_AUX, 0);

	PUT_64(&bytes, from, unit->out.size - from, 0);
	end_with_sample_id(record, unit, tid, PT_EVENT);
}

void record_auxtrace(const struct trace_unit *unit, uint64_t from)
{
	struct queued_record *record = begin(unit->now, AUXTRACE, 0);

	record->traced = unit;
	record->from = from;
	record->to = unit->out.size;
	PUT_64(&bytes, record->to - from, from, unit->now);
	PUT_32(&bytes, unit->index, unit->tid, unit->cpu, 0);
	end(record);
}

static void record_ids(int event, struct trace_unit *const *units, int count)
{
	for (int first = 0; first < count; first += IDS_PER_RECORD) {
		int last = count - first < IDS_PER_RECORD ? count : first + IDS_PER_RECORD;
		struct queued_record *record = begin(0, ID_INDEX, 0);
		PUT_64(&bytes, last - first);
		for (int i = first; i < last; i++)
			PUT_64(&bytes, event_id(event, i), i, units[i]->cpu,
			       event == SWITCH_EVENT ? -1 : units[i]->tid);
		end(record);
	}
}

static void record_auxtrace_info(void)
{
	const uint64_t has_time_zero = 1, filter_length = 0, has_event_trace = 0;
	uint64_t kind_of_switches = options.per_thread ? 0 : has_cpu_wide_switches() ? 3 : 2;
	struct queued_record *record = begin(0, AUXTRACE_INFO, 0);

	PUT_64(&bytes, AUXTRACE_INTEL_PT, PT_PMU_TYPE, TIME_SHIFT, TIME_MULT, time_zero,
	       has_time_zero, CONFIG_TSC, CONFIG_NORETCOMP, kind_of_switches, options.snapshot != 0,
	       !options.per_thread, CONFIG_MTC, 15 << CONFIG_MTC_PERIOD_SHIFT, 2 * TSC_PER_CTC, 2,
	       CONFIG_CYC, BUS_RATIO, filter_length, has_event_trace);
	end(record);
}

/* What perf makes up before anything is traced. */
static void record_preamble(struct trace_unit *const *units, int count)
{
	struct queued_record *record = begin(0, TIME_CONV, 0);
	PUT_64(&bytes, TIME_SHIFT, TIME_MULT, time_zero, 0, 0, 1);
	end(record);

	for (int event = 0; event < event_count(); event++)
		record_ids(event, units, count);
	record_auxtrace_info();

	record = begin(0, PERF_RECORD_COMM, 0);
	put_task(TRUTH_PID);
	put_name("perf-exec");
	/* Its sample_id is all zeros. */
	size_t id_at = bytes.size;
	end_with_sample_id(record, units[0], TRUTH_PID, TRACKING_EVENT);
	memset(bytes.data + id_at, 0, bytes.size - id_at);
}

static int by_time(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	if (a->time != b->time)
		return a->time > b->time ? 1 : -1;
	return a->offset > b->offset ? 1 : -1;
}

void write_records(FILE *file, struct trace_unit *const *units, int count,
		   struct byte_buffer *index)
{
	const struct perf_event_header round = { .type = FINISHED_ROUND, .size = sizeof(round) };

	record_preamble(units, count);
	struct queued_record *record = ITEMS(queue, struct queued_record);
	size_t left = ITEM_COUNT(queue, struct queued_record);
	qsort(record, left, sizeof(*record), by_time);
	for (; left--; record++) {
		if (record->traced)
			PUT_64(index, ftell(file), record->size);
		fwrite(bytes.data + record->offset, 1, record->size, file);
		if (!record->traced)
			continue;
		fwrite(record->traced->out.data + record->from, 1, record->to - record->from, file);
		fwrite(&round, sizeof(round), 1, file);
	}
}
