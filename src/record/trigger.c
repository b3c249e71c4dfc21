#include "record/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "record/event.h"
#include "record/functions.h"

enum { SYSTEM_CALL_STOP = SIGTRAP | 0x80, MANY_BREAKPOINTS = 256 };

/* Each file is searched once. */
static int find_in_file(struct trigger *trigger, const char *path, struct hind_error *err,
			const symbol_list **out)
{
	if (!trigger->images)
		TRY(image_set_create(&(struct image_search){ 0 }, err, &trigger->images));
	struct image *image = image_set_add(trigger->images, IMAGE_FILE, path, NULL);
	if (!image)
		return fail_memory(err);
	*out = table_pointer(&trigger->offsets, (uintptr_t)image, 0);
	if (*out)
		return 0;

	symbol_list *functions = calloc(1, sizeof(*functions));
	struct table_entry *entry =
		functions ? table_insert(&trigger->offsets, (uintptr_t)image, 0) : NULL;
	if (!entry) {
		free(functions);
		return fail_memory(err);
	}
	*out = entry->pointer = functions;
	return find_functions(image, trigger->function, true, err, functions);
}

/* It needs no ring, so it can follow the thread to any CPU and into its children. */
static int open_breakpoint(const struct trigger *trigger, int32_t tid, uint64_t address)
{
	struct perf_attr attr = {
		.type = EVENT_BREAKPOINT,
		.bp_type = BREAK_ON_EXECUTION,
		.config1 = address,
		.config2 = sizeof(long),
		.sample_period = 1,
		.disabled = 1,
		.inherit = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.remove_on_exec = 1,
	};
	int fd = trigger->kernel->open(&attr, tid, -1, -1);
	attr.remove_on_exec = 0; /* which came with Linux 5.13 */
	return fd < 0 && errno == EINVAL ? trigger->kernel->open(&attr, tid, -1, -1) : fd;
}

/* A long run of short programs would otherwise use up all descriptors. It is not done sooner,
 * because a breakpoint also serves the forked children that outlive its thread. */
static void close_ended(struct trigger *trigger)
{
	size_t kept = 0;
	vec_for_each(breakpoint, &trigger->breakpoints) {
		if (access(path_of("%s/%d", trigger->host->proc, breakpoint->tid).text, F_OK))
			trigger->kernel->close(breakpoint->fd);
		else
			trigger->breakpoints.items[kept++] = *breakpoint;
	}
	trigger->breakpoints.count = kept;
	trigger->tidy_at = 2 * kept;
}

static int arm_thread(struct trigger *trigger, int32_t tid, uint64_t address,
		      struct hind_error *err)
{
	if (trigger->breakpoints.count > max_u64(trigger->tidy_at, MANY_BREAKPOINTS))
		close_ended(trigger);
	if (!vec_reserve(&trigger->breakpoints, 1))
		return fail_memory(err);
	int fd = open_breakpoint(trigger, tid, address);
	/* The processor has only a few, so a function with more copies is watched in the first. */
	if (fd < 0 && (errno == ESRCH || (errno == ENOSPC && trigger->breakpoints.count)))
		return 0;
	if (fd >= 0)
		trigger->breakpoints.items[trigger->breakpoints.count++] =
			(struct breakpoint){ fd, tid };
	if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) || fcntl(fd, F_SETFL, O_ASYNC) ||
	    trigger->kernel->control(fd, PERF_EVENT_IOC_ENABLE, 0))
		return fail_errno(err, "--trigger: cannot set a hardware breakpoint on %s",
				  trigger->function);
	return 0;
}

static int arm_process(struct trigger *trigger, int32_t pid, uint64_t address,
		       struct hind_error *err)
{
	struct table_entry *entry = table_insert(&trigger->armed, pid, address);
	if (!entry)
		return fail_memory(err);
	if (entry->number++)
		return 0;

	trigger->found = true;
	AUTO_ID_LIST id_list threads = { 0 };
	TRY(id_list_read_folder(&threads, path_of("%s/%d/task", trigger->host->proc, pid).text,
				err));
	vec_for_each(tid, &threads)
		TRY(arm_thread(trigger, *tid, address, err));
	return 0;
}

int trigger_see_map(struct trigger *trigger, const struct perf_mmap *map, struct hind_error *err)
{
	if (!trigger->function || !map->executable || map->path[0] != '/')
		return 0;
	const symbol_list *functions = NULL;
	TRY(find_in_file(trigger, map->path, err, &functions));
	vec_for_each(function, functions)
		if (function->start - map->offset < map->length)
			TRY(arm_process(trigger, map->pid,
					map->start + function->start - map->offset, err));
	return 0;
}

/* Whether the stopped process is running its dynamic linker, which starts before all else and is
 * in *@linker from then on. */
static bool is_linking(const struct trigger *trigger, const struct map_list *maps, pid_t pid,
		       uint64_t *linker)
{
	const char *proc = trigger->host->proc;
	struct setting call = setting_read(path_of("%s/%d/syscall", proc, pid));
	const char *last_field = strrchr(call.text, ' ');
	uint64_t ip = last_field ? strtoull(last_field, NULL, 16) : 0;
	AUTO_FREE char *program = realpath(path_of("%s/%d/exe", proc, pid).text, NULL);
	vec_for_each(map, &maps->all) {
		if (ip - map->start >= map->length)
			continue;
		if (!*linker && program && strcmp(program, map->path) != 0)
			*linker = map->start;
		return *linker == map->start;
	}
	return false;
}

/* Leaves the program stopped, and in *@signal the one that it stopped for, if any. */
static int follow_linker(struct trigger *trigger, struct workload *workload, struct hind_error *err,
			 long *signal)
{
	AUTO_MAP_LIST struct map_list maps = { 0 };
	for (uint64_t linker = 0;; ptrace(PTRACE_SYSCALL, workload->pid, 0L, 0L)) {
		workload_wait(workload, 0);
		if (!workload->pid)
			return 0;
		int stop = WSTOPSIG(workload->wait_status), event = workload->wait_status >> 16;
		if (stop != SYSTEM_CALL_STOP && event != PTRACE_EVENT_EXEC) {
			*signal = event ? 0 : stop;
			return 0;
		}
		TRY(map_list_read(&maps, trigger->host, workload->pid, err));
		vec_for_each(map, &maps.all)
			TRY(trigger_see_map(trigger, map, err));
		if (!is_linking(trigger, &maps, workload->pid, &linker))
			return 0;
	}
}

/* Where ptrace is forbidden, the breakpoints are set from the records of mappings alone. */
int trigger_release(struct trigger *trigger, struct workload *workload, struct hind_error *err)
{
	long options = PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD, signal = 0;
	bool traced = trigger->function && !ptrace(PTRACE_SEIZE, workload->pid, 0L, options);
	TRY(workload_release(workload, err));
	if (!traced)
		return 0;
	int status = follow_linker(trigger, workload, err, &signal);
	if (workload->pid)
		ptrace(PTRACE_DETACH, workload->pid, 0L, signal);
	return status;
}

void trigger_close(struct trigger *trigger)
{
	vec_for_each(breakpoint, &trigger->breakpoints)
		trigger->kernel->close(breakpoint->fd);
	for (struct table_entry *entry = NULL; (entry = table_next(&trigger->offsets, entry));) {
		symbol_list_free(entry->pointer);
		free(entry->pointer);
	}
	vec_free(&trigger->breakpoints);
	table_free(&trigger->offsets);
	table_free(&trigger->armed);
	image_set_destroy(trigger->images);
	*trigger = (struct trigger){ .found = trigger->found };
}
