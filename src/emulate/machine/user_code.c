#include "emulate/machine/user_code.h"

struct vm_process {
	struct code_space space;
	trigger_addresses triggers;
	uint64_t vdso_start, vdso_size;
	uint64_t serial;
};

int user_code_open(struct user_code *code, struct trace_file *file, struct hind_error *err)
{
	*code = (struct user_code){ .trigger.name = file->options->trigger };
	return recorded_code_open(&code->store, file, err);
}

static void empty_process(struct vm_process *process)
{
	code_space_free(&process->space);
	vec_free(&process->triggers);
	process->vdso_size = 0;
}

static void close_file(struct user_code *code)
{
	if (code->open_path)
		close_at_scope_end(&code->open_fd);
	code->open_path = NULL;
}

void user_code_close(struct user_code *code)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&code->processes, entry));) {
		empty_process(entry->pointer);
		free(entry->pointer);
	}
	table_free(&code->processes);
	close_file(code);
	trigger_search_free(&code->trigger);
	recorded_code_close(&code->store);
}

static struct vm_process *find_process(const struct user_code *code, int32_t pid)
{
	return table_pointer(&code->processes, pid, 0);
}

/* For a change of its mappings. NULL when out of memory. */
static struct vm_process *change_process(struct user_code *code, int32_t pid)
{
	struct vm_process *process = find_process(code, pid);
	if (!process) {
		process = calloc(1, sizeof(*process));
		struct table_entry *entry = process ? table_insert(&code->processes, pid, 0) : NULL;
		if (!entry) {
			free(process);
			return NULL;
		}
		entry->pointer = process;
	}
	process->serial = ++code->serials;
	return process;
}

/* With a @parent, as for a fork, and else as for an exec. */
static int restart_process(struct user_code *code, int32_t pid, struct vm_process *parent,
			   struct hind_error *err)
{
	struct vm_process *process = change_process(code, pid);
	if (!process)
		return fail_memory(err);
	empty_process(process);
	if (!parent)
		return 0;
	process->vdso_start = parent->vdso_start;
	process->vdso_size = parent->vdso_size;
	vec_for_each(trigger, &parent->triggers)
		if (!vec_push(&process->triggers, *trigger))
			return fail_memory(err);
	return code_space_copy(&parent->space, &process->space) ? 0 : fail_memory(err);
}

static int add_file(struct user_code *code, int32_t pid, const struct mapped_file *file,
		    struct hind_error *err, struct code_change *out)
{
	struct vm_process *process = change_process(code, pid);
	if (!process)
		return fail_memory(err);
	close_file(code); /* its name may be another's by now */
	TRY(code_add_file(&code->store, &process->space, file, err, out));
	return triggers_follow_file(&code->trigger, out, err, &process->triggers);
}

int user_code_add_existing(struct user_code *code, int32_t pid, const struct mapped_file *file,
			   uint64_t tsc, struct hind_error *err)
{
	struct code_change change;
	TRY(add_file(code, pid, file, err, &change));
	code_record_change(&code->store, pid, &change, tsc);
	return 0;
}

static int see_memory(struct user_code *code, const struct perf_mmap *map, struct hind_error *err)
{
	struct vm_process *process = change_process(code, map->pid);
	if (!process)
		return fail_memory(err);
	/* A 32-bit program has another vdso than the one that is saved. */
	if (!strcmp(map->path, "[vdso]") && map->start > UINT32_MAX) {
		process->vdso_start = map->start;
		process->vdso_size = map->length;
	}
	return code_unmap(&code->store, &process->space, map->pid, map->start, map->length, 0, err);
}

/* The guest's devices and inodes mean nothing here, so the record gets the file's build id. */
static int see_map(struct user_code *code, const struct perf_record *record, struct hind_error *err)
{
	struct perf_mmap map = perf_record_mmap(record);
	if (map.path[0] != '/' || map.path[1] == '/')
		return see_memory(code, &map, err);
	struct mapped_file file = {
		.start = map.start, .size = map.length, .offset = map.offset, .path = map.path
	};
	struct code_change change;
	TRY(add_file(code, map.pid, &file, err, &change));
	change.map.pid = map.pid;
	change.map.tid = map.tid;
	change.map.prot = map.prot;
	change.map.flags = map.flags;
	const uint8_t *trailer = (const uint8_t *)map.path + align_up(strlen(map.path) + 1, 8);
	perf_rewrite_mmap(code->store.trace->writer, MISC_USER, &change.map, trailer,
			  record->bytes + record->size - trailer);
	return 1;
}

int user_code_see_record(struct user_code *code, const struct perf_record *record,
			 struct hind_error *err)
{
	if (record->type == RECORD_MMAP2)
		return see_map(code, record, err);
	if (record->type == RECORD_SWITCH_CPU_WIDE && perf_record_switch(record).out) {
		code->pid = perf_record_switch(record).other_pid;
		code->tid = perf_record_switch(record).other_tid;
	}
	if (record->type == RECORD_COMM && perf_record_comm(record).exec)
		return restart_process(code, perf_record_comm(record).pid, NULL, err);
	if (record->type != RECORD_FORK)
		return 0;
	struct perf_task task = perf_record_task(record);
	return task.pid == task.tid
		       ? restart_process(code, task.pid, find_process(code, task.parent_pid), err)
		       : 0;
}

uint64_t user_code_serial(const struct user_code *code)
{
	const struct vm_process *process = find_process(code, code->pid);
	return process ? process->serial : 0;
}

enum block_trigger user_code_trigger(const struct user_code *code, const struct guest_block *block)
{
	const struct vm_process *process = find_process(code, code->pid);
	return process ? triggers_within(&process->triggers, block->start, block->size)
		       : TRIGGERS_NEVER;
}

/* The file is read and not mapped, since the guest may cut it short at any time. Gives the number
 * of bytes that it has there. */
static size_t read_mapped(struct user_code *code, const struct vm_process *process,
			  uint64_t address, uint8_t *bytes, size_t size)
{
	const struct guest_mapping *file =
		mappings_find(&process->space.files, address, address + 1);
	if (!file)
		return 0;
	if (code->open_path != file->path) {
		close_file(code);
		code->open_path = file->path;
		if (open_regular(file->path, &code->open_fd))
			code->open_fd = -1;
	}
	ssize_t count = pread(code->open_fd, bytes, size, (off_t)(address - file->origin));
	return count < 0 ? 0 : count;
}

static bool has_saved_page(const struct vm_process *process, uint64_t address)
{
	return table_pointer(&process->space.pages, address - address % GUEST_PAGE_SIZE, 0);
}

bool user_code_is_in_file(struct user_code *code, uint64_t address, const uint8_t *bytes,
			  size_t size)
{
	const struct vm_process *process = find_process(code, code->pid);
	uint8_t in_file[SAVED_PAGE_SIZE];
	if (!process || size > sizeof(in_file) || has_saved_page(process, address))
		return false;
	return address - process->vdso_start < process->vdso_size ||
	       (read_mapped(code, process, address, in_file, size) == size &&
		!memcmp(in_file, bytes, size));
}

static int record_change(struct user_code *code, const struct code_change *change, uint64_t tsc)
{
	code_record_change(&code->store, code->pid, change, tsc);
	return change->is_needed;
}

int user_code_save(struct user_code *code, uint64_t address, const uint8_t *bytes, size_t size,
		   uint64_t tsc, struct hind_error *err)
{
	struct vm_process *process = find_process(code, code->pid);
	if (!process && !(process = change_process(code, code->pid)))
		return fail_memory(err);
	/* A saved page hides the file, whose other code may still run. */
	uint64_t start = address - address % GUEST_PAGE_SIZE;
	uint8_t page[SAVED_PAGE_SIZE] = { 0 };
	struct code_change change;
	int changed = 0;
	if (!has_saved_page(process, start) &&
	    read_mapped(code, process, start, page, sizeof(page))) {
		TRY(code_add_page(&code->store, &process->space, start, page, err, &change));
		changed = record_change(code, &change, tsc);
	}
	TRY(code_add_bytes(&code->store, &process->space, address, bytes, size, false, err,
			   &change));
	return changed | record_change(code, &change, tsc);
}
