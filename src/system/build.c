/* Builds a system by replaying a recording's records in the order in which perf handles them. */
#include "base/prefix.h"
#include "perfdata/aux.h"
#include "perfdata/cursor.h"
#include "system/fileless.h"
#include "system/jit.h"
#include "system/jit_names.h"
#include "system/kernel.h"
#include "system/tracepoints.h"

struct system_builder {
	struct system *system;
	struct origins origins;
	struct jit_dumps dumps;
	struct saved_pages saved;
	const struct perf_event *sched_switch; /* NULL unless it is all there is to go by */
	struct tracepoints *tracepoints;
	bool forgets_at_exit;
};

static void on_user_mmap(struct system_builder *builder, const struct perf_mmap *mmap)
{
	struct system *system = builder->system;
	const struct system_task *task = model_task(system, mmap->pid, mmap->tid);
	struct memory *memory = task->memory;
	struct mapping mapping = origins_user_mapping(&builder->origins, mmap);

	if (!mapping.image) {
		system->failed = true;
		return;
	}
	bool is_function = jit_is_function(mapping.image);
	if (!is_function && !builder->saved.supply_all_code)
		fileless_use_perf_map(system, builder->origins.images, mmap->pid, &mapping);

	if (is_function) {
		memory->has_jit_code = true;
		model_fill(system, memory, &mapping);
	} else if (!saved_pages_take(&builder->saved, task, &mapping) &&
		   !jit_is_under(memory, &mapping)) {
		if (image_describe(mapping.image)->kind == IMAGE_VDSO)
			memory->before_vdso = timeline_latest(&memory->exact);
		fileless_map(system, memory, &mapping);
		jit_notice(&builder->dumps, memory, mapping.image);
	}
}

static void on_mmap(struct system_builder *builder, const struct perf_record *record)
{
	struct perf_mmap mmap = perf_record_mmap(record);
	unsigned mode = record->misc & MISC_CPUMODE_MASK;
	if (mode == MISC_KERNEL)
		kernel_on_mmap(builder->system, &builder->origins, &mmap);
	else if (mode != MISC_GUEST_KERNEL)
		on_user_mmap(builder, &mmap);
}

static void on_kernel_code(struct system_builder *builder, const struct perf_record *record)
{
	if (record->type == RECORD_KSYMBOL) {
		struct perf_ksymbol symbol = perf_record_ksymbol(record);
		kernel_on_ksymbol(builder->system, builder->origins.images, &symbol);
	} else if ((record->misc & MISC_CPUMODE_MASK) == MISC_KERNEL) {
		struct perf_text_poke poke = perf_record_text_poke(record);
		kernel_on_text_poke(builder->system, &poke);
	}
}

static void on_comm(struct system *system, const struct perf_record *record)
{
	struct perf_comm comm = perf_record_comm(record);
	struct system_task *task = model_task(system, comm.pid, comm.tid);
	model_name(system, task, comm.name);
	if (comm.exec)
		model_exec(system, task->memory);
}

static void on_fork(struct system_builder *builder, const struct perf_record *record)
{
	struct system *system = builder->system;
	struct perf_task fork = perf_record_task(record);
	struct system_task *parent = model_task(system, fork.parent_pid, fork.parent_tid);
	/* The id has passed to another process, in a fork that was not recorded. */
	if (parent->thread.pid != fork.parent_pid)
		parent = model_fork(system, &system->unknown, fork.parent_pid, fork.parent_tid);

	struct system_task *child = model_fork(system, parent, fork.pid, fork.tid);
	/* perf marks the forks that it makes up for running processes: their mappings follow. */
	bool made_up = record->misc & MISC_FORK_EXEC;
	if (fork.pid == fork.tid && fork.pid != fork.parent_pid && !made_up) {
		model_inherit(system, child->memory, parent->memory);
		saved_pages_inherit(&builder->saved, child, parent);
	}
}

/* A thread that has exited still runs a little, but by then its records may have no id. */
static void note_running(struct system *system, const struct perf_sample_id *id)
{
	if (id->tid != -1)
		model_run(system, id->cpu, model_task(system, id->pid, id->tid));
}

static void on_switch(struct system *system, const struct perf_record *record)
{
	struct perf_switch change = perf_record_switch(record);
	note_running(system, &record->id);
	if (!change.out)
		return;
	/* A thread's own record does not name the next. A CPU's does, if only as the
	 * unknown one. */
	if (record->type == RECORD_SWITCH)
		model_vacate(system, record->id.cpu);
	else
		model_schedule(system, record->id.cpu,
			       model_task(system, change.other_pid, change.other_tid));
}

static void on_itrace_start(struct system *system, const struct perf_record *record)
{
	struct perf_itrace_start start = perf_record_itrace_start(record);
	model_run(system, record->id.cpu, model_task(system, start.pid, start.tid));
}

static void on_sched_switch(struct system_builder *builder, const struct perf_record *record)
{
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	uint64_t next;
	if (!tracepoints_number(builder->tracepoints, &sample, "next_pid", &next))
		return;
	note_running(builder->system, &record->id);
	model_schedule(builder->system, sample.cpu, model_task(builder->system, -1, (int32_t)next));
}

static void apply(struct system_builder *builder, const struct perf_record *record)
{
	struct system *system = builder->system;
	system->now = (struct moment){ .time = record->id.time, .sequence = record->sequence };
	/* All ones is how some writers say that a record has no time. */
	if (system->now.time == END_OF_TIME)
		system->now.time = 0;

	struct system_task *author =
		builder->dumps.by_memory.count ? model_current(system, record->id.pid) : NULL;
	if (author && !builder->saved.supply_all_code)
		jit_catch_up(&builder->dumps, author->memory);

	switch (record->type) {
	case RECORD_SAMPLE:
		model_task(system, record->id.pid, record->id.tid);
		if (record->event == builder->sched_switch)
			on_sched_switch(builder, record);
		break;
	case RECORD_MMAP:
	case RECORD_MMAP2:
		on_mmap(builder, record);
		break;
	case RECORD_KSYMBOL:
	case RECORD_TEXT_POKE:
		on_kernel_code(builder, record);
		break;
	case RECORD_COMM:
		on_comm(system, record);
		break;
	case RECORD_FORK:
		on_fork(builder, record);
		break;
	case RECORD_EXIT:
		if (builder->forgets_at_exit)
			model_forget(system, perf_record_task(record).pid,
				     perf_record_task(record).tid);
		break;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		on_switch(system, record);
		break;
	case RECORD_ITRACE_START:
		on_itrace_start(system, record);
		break;
	default:
		break;
	}
}

static const struct perf_event *find_sched_switch(const struct perf_file *file)
{
	if (perf_file_record_count(file, RECORD_SWITCH_CPU_WIDE))
		return NULL;
	vec_for_each(event, &perf_file_header(file)->events) {
		if (strcmp((*event)->name, "sched:sched_switch") == 0)
			return *event;
	}
	return NULL;
}

static int replay(struct system_builder *builder, const struct perf_file *file,
		  struct hind_error *err)
{
	struct system *system = builder->system;
	builder->forgets_at_exit =
		(perf_file_changes(file) & CHANGE_EXIT_FORGETS) && !perf_file_aux(file)->type;
	builder->sched_switch = find_sched_switch(file);
	if (builder->sched_switch)
		TRY(tracepoints_load(perf_file_header(file), err, &builder->tracepoints));
	model_name(system, model_task(system, 0, 0), "swapper");

	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(file, PERF_SIDEBAND_ORDER, err, &cursor));
	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		apply(builder, record);
		TRY(model_check(system, err));
		/* A jitdump's next function may be loaded between any two samples. */
		if (builder->dumps.by_memory.count && !builder->saved.supply_all_code)
			perf_cursor_skip_no_more(cursor);
	}
	TRY(status);
	if (builder->saved.supply_all_code)
		jit_names_assign(&builder->saved, builder->origins.images);
	else
		jit_finish(&builder->dumps);

	/* Last, because a buffer has no place in time: it would start a life before the fork. */
	vec_for_each(buffer, &perf_file_aux(file)->buffers)
		model_task(system, buffer->pid, buffer->tid);
	return model_check(system, err);
}

static int finish(struct system *system, int status, struct system **out)
{
	if (status < 0)
		system_destroy(system);
	else
		*out = system;
	return status;
}

int system_build(struct perf_file *file, struct image_set *images, struct hind_error *err,
		 struct system **out)
{
	struct system_builder builder = { .system = model_create() };
	if (!builder.system)
		return fail_memory(err);

	builder.dumps = (struct jit_dumps){ .system = builder.system,
					    .images = images,
					    .conversion = perf_file_header(file)->time_conv };
	const char *cpu = perf_file_header(file)->cpu_description;
	builder.saved =
		(struct saved_pages){ .system = builder.system,
				      .supply_all_code = cpu && has_prefix(cpu, "hindtrace ") };
	int status = origins_init(&builder.origins, file, images, err);
	if (status == 0)
		status = replay(&builder, file, err);
	if (status == 0) {
		model_find_common_mappings(builder.system);
		status = model_check(builder.system, err);
	}
	jit_dumps_free(&builder.dumps);
	saved_pages_free(&builder.saved);
	origins_free(&builder.origins);
	tracepoints_destroy(builder.tracepoints);
	return finish(builder.system, status, out);
}

int system_build_fixed(const char *comm, const struct mapping *mappings, size_t count,
		       struct hind_error *err, struct system **out)
{
	struct system *system = model_create();
	if (!system)
		return fail_memory(err);

	struct system_task *task = model_task(system, 0, 0);
	model_name(system, task, comm);
	for (size_t at = 0; at < count; at++)
		model_map(system, task->memory, &mappings[at]);
	return finish(system, model_check(system, err), out);
}
