#include "record/software/sideband.h"

#include "record/software/backlog.h"
#include "record/software/snapshots.h"

struct perf_time_conv processor_clock(const struct software_processor *processor)
{
	return (struct perf_time_conv){ .present = true,
					.cap_user_time_zero = true,
					.shift = processor->time_shift,
					.mult = processor->time_mult,
					.zero = processor->time_zero };
}

static void write_task(struct trace_file *file, struct perf_origin *origin,
		       const struct sideband *record)
{
	struct perf_task task = { .pid = record->pid,
				  .parent_pid = record->parent.pid,
				  .tid = record->tid,
				  .parent_tid = record->parent.tid,
				  .time = origin->id.time };
	if (record->type == RECORD_FORK) {
		origin->id.pid = record->parent.pid;
		origin->id.tid = record->parent.tid;
	}
	perf_write_task(file->writer, origin, record->type, &task);
}

static void write_mmap(struct trace_file *file, const struct perf_origin *origin,
		       const struct sideband *record)
{
	struct perf_mmap map = record->mmap.map;
	map.pid = map.tid = record->pid;
	if (record->mmap.copy) {
		code_file_add(&file->code, record->mmap.copy);
		map.path = file->code.path;
		map.offset = record->mmap.copy->file_offset;
	}
	if (!record->mmap.copy || !file->code.status)
		perf_write_mmap(file->writer, origin, MISC_USER, &map);
}

void sideband_write(struct trace_file *file, const struct sideband *record)
{
	const struct perf_event *events = file->events.list.items;
	struct perf_time_conv clock = processor_clock(&file->processor);
	struct perf_origin origin = {
		.event = &events[TRACKING_EVENT],
		.id = { .pid = record->pid,
			.tid = record->tid,
			.cpu = trace_file_cpu(file),
			.time = perf_time_of_ticks(&clock, record->tsc) },
	};
	switch (record->type) {
	case RECORD_FORK:
	case RECORD_EXIT:
		write_task(file, &origin, record);
		break;
	case RECORD_COMM:
		perf_write_comm(file->writer, &origin,
				&(struct perf_comm){ .pid = record->pid,
						     .tid = record->tid,
						     .exec = record->comm.exec,
						     .name = record->comm.name });
		break;
	case RECORD_MMAP2:
		write_mmap(file, &origin, record);
		break;
	case RECORD_SAMPLE:
		file->result->samples += syscalls_write(&file->events, file->writer, &origin.id,
							&record->sample.call, record->sample.side);
		break;
	case RECORD_SWITCH:
		origin.event = &events[SWITCH_EVENT];
		origin.id.cpu = record->change.cpu;
		perf_write_switch(file->writer, &origin, RECORD_SWITCH,
				  &(struct perf_switch){ .out = record->change.kind != SWITCH_IN,
							 .preempted = record->change.kind ==
								      SWITCH_OUT_PREEMPTED });
		break;
	default:
		origin.event = &events[PT_EVENT];
		perf_write_itrace_start(file->writer, &origin);
	}
}

static void submit(struct trace_file *file, const struct sideband *record)
{
	if (!file->backlog) {
		sideband_write(file, record);
		return;
	}
	backlog_add(file->backlog, record);
	snapshots_tidy(file);
}

void trace_file_fork(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     int32_t parent_tid, uint64_t tsc)
{
	if (tid == pid)
		deaths_see_new_process(&file->deaths, pid, tsc);
	submit(file, &(struct sideband){ .type = RECORD_FORK,
					 .pid = pid,
					 .tid = tid,
					 .tsc = tsc,
					 .parent = { .pid = parent_pid, .tid = parent_tid } });
}

void trace_file_expect_fork(struct trace_file *file, int32_t parent_pid, uint64_t tsc)
{
	if (file->backlog)
		backlog_expect_fork(file->backlog, parent_pid, tsc);
}

void trace_file_exit(struct trace_file *file, int32_t pid, int32_t tid, int32_t parent_pid,
		     uint64_t tsc)
{
	submit(file, &(struct sideband){ .type = RECORD_EXIT,
					 .pid = pid,
					 .tid = tid,
					 .tsc = tsc,
					 .parent = { .pid = parent_pid, .tid = parent_pid } });
}

void trace_file_comm(struct trace_file *file, int32_t pid, int32_t tid, const char *name, bool exec,
		     uint64_t tsc)
{
	struct sideband record = {
		.type = RECORD_COMM, .pid = pid, .tid = tid, .tsc = tsc, .comm = { .exec = exec }
	};
	memcpy(record.comm.name, name, strnlen(name, TASK_NAME_SIZE - 1));
	submit(file, &record);
}

void trace_file_mmap(struct trace_file *file, int32_t pid, const struct perf_mmap *map,
		     struct page_copy *copy, uint64_t tsc)
{
	submit(file, &(struct sideband){ .type = RECORD_MMAP2,
					 .pid = pid,
					 .tid = pid,
					 .tsc = tsc,
					 .mmap = { .map = *map, .copy = copy } });
}

void trace_file_marker(struct trace_file *file, int32_t pid, const struct perf_mmap *map,
		       uint64_t tsc)
{
	submit(file, &(struct sideband){ .type = RECORD_MMAP2,
					 .pid = pid,
					 .tid = pid,
					 .tsc = tsc,
					 .mmap = { .map = *map, .is_marker = true } });
}

void trace_file_munmap(struct trace_file *file, int32_t pid, uint64_t start, uint64_t size,
		       uint64_t tsc)
{
	if (file->backlog)
		backlog_unmap(file->backlog, pid, start, start + size, tsc);
}

void trace_file_syscall(struct trace_file *file, int32_t pid, int32_t tid,
			const struct guest_syscall *call, enum syscall_side side, uint64_t tsc)
{
	if (syscalls_have_tracepoint(&file->events, call->number, side))
		submit(file, &(struct sideband){ .type = RECORD_SAMPLE,
						 .pid = pid,
						 .tid = tid,
						 .tsc = tsc,
						 .sample = { .call = *call, .side = side } });
}

void trace_file_switch(struct trace_file *file, int32_t pid, int32_t tid, int32_t cpu,
		       enum switch_kind kind, uint64_t tsc)
{
	submit(file, &(struct sideband){ .type = RECORD_SWITCH,
					 .pid = pid,
					 .tid = tid,
					 .tsc = tsc,
					 .change = { .cpu = cpu, .kind = kind } });
}
