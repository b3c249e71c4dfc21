#include "translate/switches.h"

#include <errno.h>
#include <time.h>

#include "record/kernel.h"
#include "record/settings.h"
#include "translate/tasks.h"
#include "translate/tsc.h"

/* Within what anyone may lock for each CPU, and room for several thousand switches. */
enum { RING_SIZE = 256 << 10 };
/* Any thread's messages are read again before the switches have been this often. */
enum { TRIES_FOR_EARLY_SWITCH = 8 };

static int read_cpus(id_list *cpus)
{
	struct setting online = setting_read(path_of("/sys/devices/system/cpu/online"));
	return !online.text[0] ? ENOENT : id_list_parse(cpus, online.text, NULL) ? EINVAL : 0;
}

static int add_ring(struct switch_rings *switches, int fd)
{
	uint8_t *page = linux_kernel.map(fd, 0, CODE_PAGE_SIZE + RING_SIZE, true);
	if (!page)
		return errno;
	switches->rings.items[switches->rings.count++] =
		(struct switch_ring){ .fd = fd,
				      .ring = { .page = (void *)page,
						.records = page + CODE_PAGE_SIZE,
						.records_size = RING_SIZE } };
	return 0;
}

static int watch_on_cpu(struct switch_rings *switches, int32_t tid, size_t index)
{
	const struct perf_attr attr = {
		.type = EVENT_SOFTWARE,
		.config = SOFTWARE_DUMMY,
		.sample_type = SAMPLE_TID | SAMPLE_TIME | SAMPLE_CPU,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.context_switch = 1,
	};
	if (!vec_reserve(&switches->rings, 1) || !vec_reserve(&switches->other_events, 1))
		return ENOMEM;
	int fd = linux_kernel.open(&attr, tid, switches->cpus.items[index], -1), error = 0;
	if (fd < 0)
		return errno;
	if (index == switches->rings.count)
		error = add_ring(switches, fd);
	else if (linux_kernel.control(fd, PERF_EVENT_IOC_SET_OUTPUT,
				      switches->rings.items[index].fd))
		error = errno;
	else
		switches->other_events.items[switches->other_events.count++] = fd;
	if (error)
		close(fd);
	return error;
}

int watch_switches(struct switch_rings *switches, int32_t tid)
{
	int error = switches->cpus.count ? 0 : read_cpus(&switches->cpus);
	for (size_t i = 0; !error && i < switches->cpus.count; i++)
		error = watch_on_cpu(switches, tid, i);
	return error;
}

static void follow_switch(struct tasks *tasks, const struct switch_record *record, uint64_t tsc)
{
	struct translated_thread *thread = table_pointer(&tasks->threads, record->tid, 0);
	bool is_in = !(record->header.misc & PERF_RECORD_MISC_SWITCH_OUT);
	bool is_preempted = record->header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	if (!thread || tsc < thread->process->start_time || thread->process->exec_since)
		return;
	tasks->trace.out_of_memory |=
		!flow_add_switch(&thread->flow, (struct cpu_change){ .tsc = tsc, .is_in = is_in });
	trace_file_switch(&tasks->trace, record->pid, record->tid, record->cpu,
			  is_in		 ? SWITCH_IN
			  : is_preempted ? SWITCH_OUT_PREEMPTED
					 : SWITCH_OUT,
			  tsc);
}

/* A thread can start and block between the reading of the messages and that of the switches. */
static void retry_early_switches(struct tasks *tasks)
{
	size_t kept = 0;
	vec_for_each(early, &tasks->switches.early) {
		const struct translated_thread *thread =
			table_pointer(&tasks->threads, early->record.tid, 0);
		if (thread && early->tsc >= thread->flow.last_time)
			follow_switch(tasks, &early->record, early->tsc);
		else if (!thread && --early->tries_left)
			tasks->switches.early.items[kept++] = *early;
	}
	tasks->switches.early.count = kept;
}

static void take_switch(struct tasks *tasks, const struct switch_record *record, uint64_t tsc)
{
	struct early_switch early = { .record = *record,
				      .tsc = tsc,
				      .tries_left = TRIES_FOR_EARLY_SWITCH };
	if (table_pointer(&tasks->threads, record->tid, 0))
		follow_switch(tasks, record, tsc);
	else if (!vec_push(&tasks->switches.early, early))
		tasks->trace.out_of_memory = true;
}

void read_switches(struct tasks *tasks)
{
	struct text *records = &tasks->switches.records;
	struct tsc_reading anchor = { 0 };
	retry_early_switches(tasks);
	vec_for_each(each, &tasks->switches.rings) {
		ring_take_records(&each->ring, records);
		if (records->size && !anchor.tsc)
			anchor = read_both_clocks();
		struct switch_record record = { 0 };
		for (size_t at = 0; at + sizeof(record) <= records->size;
		     at += max_u64(record.header.size, sizeof(record.header))) {
			memcpy(&record, records->bytes + at, sizeof(record));
			if (record.header.type == PERF_RECORD_SWITCH)
				take_switch(tasks, &record,
					    tsc_at(&tasks->trace.processor, anchor, record.time));
		}
	}
}

void switch_rings_close(struct switch_rings *switches)
{
	vec_for_each(fd, &switches->other_events)
		close(*fd);
	vec_for_each(each, &switches->rings) {
		linux_kernel.unmap(each->ring.page, CODE_PAGE_SIZE + RING_SIZE);
		close(each->fd);
	}
	vec_free(&switches->other_events);
	vec_free(&switches->rings);
	id_list_free(&switches->cpus);
	text_free(&switches->records);
	vec_free(&switches->early);
}
