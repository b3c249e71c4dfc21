#include "record/live/trigger.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/plan/event.h"

enum {
	SYSTEM_CALL_STOP = SIGTRAP | 0x80,
	MANY_BREAKPOINTS = 256,
	MANY_RESOLVERS = 4096,
	/* A static program fills the slots of its IFUNCs within its first few system calls. */
	MOST_STOPS_AFTER_LINKING = 64,
	/* A process that we do not hold is given this long to map the rest of its libraries. */
	LOADING_NS = 10 * 1000 * 1000,
};

struct searched_file {
	trigger_list functions;
	char path[];
};

/* An IFUNC in one process, whose choice is not known yet. */
struct open_choice {
	struct perf_mmap map;
	struct trigger_function resolver;
	uint64_t since, next_look;
};

/* Each file is searched once. */
static int find_in_file(struct trigger *trigger, const struct perf_mmap *map,
			struct hind_error *err, const struct searched_file **out)
{
	size_t length = strlen(map->path);
	uint64_t key = hash_bytes(map->path, length);
	*out = table_pointer(&trigger->files, key, map->inode);
	if (*out)
		return 0;

	struct searched_file *file = calloc(1, sizeof(*file) + length + 1);
	struct table_entry *entry = file ? table_insert(&trigger->files, key, map->inode) : NULL;
	if (!entry) {
		free(file);
		return fail_memory(err);
	}
	*out = entry->pointer = file;
	memcpy(file->path, map->path, length);
	return find_trigger_functions(mapped_file_path(map).text, trigger->function, err,
				      &file->functions);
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
	bool is_one_too_many = fd < 0 && errno == ENOSPC && trigger->breakpoints.count;
	trigger->watches_part |= is_one_too_many;
	if (is_one_too_many || (fd < 0 && errno == ESRCH))
		return 0;
	if (fd >= 0)
		trigger->breakpoints.items[trigger->breakpoints.count++] =
			(struct breakpoint){ .fd = fd, .tid = tid };
	if (fd < 0 || fcntl(fd, F_SETOWN, getpid()) || fcntl(fd, F_SETFL, O_ASYNC) ||
	    trigger->kernel->control(fd, PERF_EVENT_IOC_ENABLE, 0))
		return fail_errno(err, "--trigger: cannot set a hardware breakpoint on %s",
				  trigger->function);
	return 0;
}

/* Gives 1 if this is the first time since the process's last exec. */
static int meet(struct trigger *trigger, struct table *known, int32_t pid, uint64_t address,
		struct hind_error *err)
{
	struct table_entry *program = table_insert(&trigger->programs, pid, 0);
	if (!program)
		return fail_memory(err);
	program->number = max_u64(program->number, 1);
	struct table_entry *entry =
		table_insert(known, program->number << 32 | (uint32_t)pid, address);
	return entry ? !entry->number++ : fail_memory(err);
}

static int arm_process(struct trigger *trigger, int32_t pid, uint64_t address,
		       struct hind_error *err)
{
	int is_new = meet(trigger, &trigger->armed, pid, address, err);
	if (is_new <= 0)
		return is_new;
	AUTO_ID_LIST id_list threads = { 0 };
	TRY(id_list_read_folder(&threads, path_of("%s/%d/task", trigger->host->proc, pid).text,
				err));
	vec_for_each(tid, &threads)
		TRY(arm_thread(trigger, *tid, address, err));
	return 0;
}

static uint64_t address_in(const struct perf_mmap *map, uint64_t offset)
{
	return map->start + offset - map->offset;
}

static bool holds(const struct perf_mmap *map, const struct trigger_function *function)
{
	return function->start - map->offset < map->length;
}

/* Watches those of @functions that are in @map and are no resolvers. */
static int watch(struct trigger *trigger, const struct perf_mmap *map,
		 const trigger_list *functions, struct hind_error *err)
{
	AUTO_TRIGGER_LIST trigger_list mapped = { 0 };
	vec_for_each(function, functions)
		if (holds(map, function) && !function->is_resolver && !vec_push(&mapped, *function))
			return fail_memory(err);
	if (trigger->timer && mapped.count)
		return call_timer_watch(trigger->timer, mapped_file_path(map).text, &mapped, err);
	vec_for_each(function, &mapped)
		TRY(arm_process(trigger, map->pid, address_in(map, function->start), err));
	return 0;
}

int trigger_see_map(struct trigger *trigger, const struct perf_mmap *map, struct hind_error *err)
{
	if (!trigger->function || !map->executable || map->path[0] != '/')
		return 0;
	if (trigger->resolvers.count > MANY_RESOLVERS)
		table_clear(&trigger->resolvers);
	const struct searched_file *file = NULL;
	TRY(find_in_file(trigger, map, err, &file));
	vec_for_each(function, &file->functions) {
		trigger->found |= holds(map, function);
		if (!holds(map, function) || !function->is_resolver)
			continue;
		int is_new = meet(trigger, &trigger->resolvers, map->pid,
				  address_in(map, function->start), err);
		TRY(is_new);
		struct open_choice choice = { .map = *map,
					      .resolver = *function,
					      .since = monotonic_ns() };
		choice.map.path = file->path;
		if (is_new && !vec_push(&trigger->choices, choice))
			return fail_memory(err);
	}
	return watch(trigger, map, &file->functions, err);
}

/* Leaves the process's mappings in @maps. */
static int see_process(struct trigger *trigger, int32_t pid, struct map_list *maps,
		       struct hind_error *err)
{
	TRY(map_list_read(maps, trigger->host, pid, err));
	vec_for_each(map, &maps->all)
		TRY(trigger_see_map(trigger, map, err));
	return 0;
}

/* The records of the new mappings may have come first, on another CPU's ring, and have been taken
 * for repeats of the old ones. */
int trigger_see_exec(struct trigger *trigger, int32_t pid, struct hind_error *err)
{
	if (pid == trigger->held) {
		trigger->held = 0;
		return 0;
	}
	if (trigger->timer || !table_number(&trigger->programs, pid, 0))
		return 0;
	table_probe(&trigger->programs, pid, 0)->number++;
	AUTO_MAP_LIST struct map_list maps = { 0 };
	return see_process(trigger, pid, &maps, err);
}

/* Gives 1 once there is no more to learn. Until the process @has_loaded its libraries, one may
 * still come that has a slot for the IFUNC. */
static int follow_choice(struct trigger *trigger, const struct open_choice *choice, bool has_loaded,
			 struct hind_error *err)
{
	const struct perf_mmap *map = &choice->map;
	struct path path = mapped_file_path(map);
	struct chosen_routine chosen;
	TRY(read_chosen_routine(map->pid, map, path.text, &choice->resolver, err, &chosen));
	if (!chosen.start && kill(map->pid, 0) && errno == ESRCH)
		return 1;
	if (!chosen.start && (chosen.awaits_relocation || !has_loaded))
		return 0;

	if (!trigger->timer && (chosen.start || chosen.awaits_first_call)) {
		uint64_t resolver = address_in(map, choice->resolver.start);
		TRY(arm_process(trigger, map->pid, chosen.start ? chosen.start : resolver, err));
		return 1;
	}
	/* A uprobe needs a file, so there can be none in the vdso. */
	AUTO_TRIGGER_LIST trigger_list routines = { 0 };
	struct trigger_function routine = { .start = chosen.start - address_in(map, 0),
					    .end = chosen.end - address_in(map, 0) };
	if (!chosen.start)
		TRY(find_candidate_routines(path.text, &choice->resolver, err, &routines));
	else if (holds(map, &routine) && !vec_push(&routines, routine))
		return fail_memory(err);
	trigger->watches_part |= !routines.count;
	TRY(watch(trigger, map, &routines, err));
	return 1;
}

enum process_state { RUNNING, HELD_LOADING, HELD_LOADED };

/* Looking is slow, so a process that keeps us waiting is looked at less and less often. */
static int follow_choices(struct trigger *trigger, enum process_state state, struct hind_error *err)
{
	uint64_t now = monotonic_ns();
	for (size_t i = trigger->choices.count; i--;) {
		struct open_choice *choice = &trigger->choices.items[i];
		uint64_t age = now - choice->since;
		if (state == RUNNING && now < choice->next_look)
			continue;
		choice->next_look = now + age / 2;
		int done = follow_choice(trigger, choice,
					 state == RUNNING ? age > LOADING_NS : state == HELD_LOADED,
					 err);
		TRY(done);
		if (done)
			*choice = trigger->choices.items[--trigger->choices.count];
	}
	return 0;
}

int trigger_follow_ifuncs(struct trigger *trigger, struct hind_error *err)
{
	return follow_choices(trigger, RUNNING, err);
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
	unsigned later_stops = 0;
	for (uint64_t linker = 0;; ptrace(PTRACE_SYSCALL, workload->pid, 0L, 0L)) {
		workload_wait(workload, 0);
		if (!workload->pid)
			return 0;
		int stop = WSTOPSIG(workload->wait_status), event = workload->wait_status >> 16;
		if (stop != SYSTEM_CALL_STOP && event != PTRACE_EVENT_EXEC) {
			*signal = event ? 0 : stop;
			return 0;
		}
		TRY(see_process(trigger, workload->pid, &maps, err));
		later_stops += later_stops || !is_linking(trigger, &maps, workload->pid, &linker);
		TRY(follow_choices(trigger, later_stops ? HELD_LOADED : HELD_LOADING, err));
		if (later_stops > (trigger->choices.count ? MOST_STOPS_AFTER_LINKING : 0))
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
	trigger->held = workload->pid;
	int status = follow_linker(trigger, workload, err, &signal);
	if (trigger->timer)
		uprobes_settle(&trigger->timer->uprobes);
	if (workload->pid)
		ptrace(PTRACE_DETACH, workload->pid, 0L, signal);
	return status;
}

void trigger_close(struct trigger *trigger)
{
	vec_for_each(breakpoint, &trigger->breakpoints)
		trigger->kernel->close(breakpoint->fd);
	for (struct table_entry *entry = NULL; (entry = table_next(&trigger->files, entry));) {
		struct searched_file *file = entry->pointer;
		vec_free(&file->functions);
		free(file);
	}
	vec_free(&trigger->breakpoints);
	vec_free(&trigger->choices);
	table_free(&trigger->files);
	table_free(&trigger->programs);
	table_free(&trigger->armed);
	table_free(&trigger->resolvers);
	*trigger =
		(struct trigger){ .found = trigger->found, .watches_part = trigger->watches_part };
}
