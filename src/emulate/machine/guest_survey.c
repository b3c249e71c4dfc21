#include "emulate/machine/guest_survey.h"

#include <ctype.h>

#include "emulate/machine/guest_files.h"
#include "image/binary.h"
#include "record/existing.h"
#include "record/software/sideband.h"

static int save_symbols(struct vm *vm, const char *folder, struct text *symbols,
			struct hind_error *err)
{
	AUTO_TEXT struct text modules = { 0 };
	int result = guest_read_file(vm, "/proc/kallsyms", symbols);
	if (result)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "cannot read the guest's /proc/kallsyms (%s); build the kernel with "
			    "CONFIG_KALLSYMS",
			    strerror(-result));
	TRY(save_bytes(symbols->bytes, symbols->size, path_of("%s/kallsyms", folder), err));
	guest_read_file(vm, "/proc/modules", &modules);
	return save_bytes(modules.bytes, modules.size, path_of("%s/modules", folder), err);
}

/* 0 if the kernel has no such function. */
static uint64_t address_of(struct text *symbols, const char *name)
{
	const char *all = text_terminated(symbols),
		   *line = strstr(all, path_of(" %s\n", name).text);
	while (line && line > all && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

static void find_signal_functions(struct text *symbols, uint64_t text_start, uint64_t *out)
{
	static const struct {
		enum signal_step step;
		const char *name;
	} functions[] = {
		{ SIGNAL_HANDLED, "signal_setup_done" },
		{ SIGNAL_HANDLER_END, "__x64_sys_rt_sigreturn" },
		{ SIGNAL_FATAL, "do_coredump" },
		{ SIGNAL_FATAL, "vfs_coredump" }, /* its name since Linux 6.17 */
		{ SIGNAL_THREAD_END, "do_exit" },
	};
	uint32_t offsets[SIGNAL_STEP_COUNT] = { 0 };

	for (size_t i = 0; i < COUNT_OF(functions); i++) {
		uint64_t address = address_of(symbols, functions[i].name);
		if (address)
			offsets[functions[i].step] = address - text_start;
	}
	memcpy(out, offsets, sizeof(offsets));
}

static void write_kernel_id(struct vm *vm, struct trace_file *file)
{
	AUTO_TEXT struct text notes = { 0 };
	guest_read_file(vm, "/sys/kernel/notes", &notes);
	struct build_id id = build_id_in_notes(span_of(notes.bytes, notes.size, false), 4);
	struct perf_file_build_id entry = {
		.path = KERNEL_MAP_NAME, .id = id, .pid = -1, .cpumode = MISC_KERNEL
	};
	if (id.size && !file->options->no_build_ids)
		perf_write_build_id(file->writer, &entry);
}

/* Modules get no mapping of their own, since the kcore has their code. */
static int map_kernel(struct cpu_trace *trace, const struct host *copies, struct hind_error *err)
{
	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read_kernel(&maps, copies, err));
	if (!maps.all.count)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "the kernel hides where its code is; remove any kptr_restrict from "
			    "--append");
	const struct perf_mmap *text = maps.all.items;
	struct perf_origin origin = { .event = &trace->file->events.list.items[TRACKING_EVENT] };
	perf_write_mmap(trace->file->writer, &origin, MISC_KERNEL, text);
	trace->kernel.code.text_start = text->start - text->start % GUEST_PAGE_SIZE;
	trace->kernel.code.text_end = align_up(text->start + text->length, GUEST_PAGE_SIZE);
	return 0;
}

static int find_triggers(struct cpu_trace *trace, const struct host *copies, struct hind_error *err)
{
	const char *name = trace->file->options->trigger;
	AUTO_SYMBOL_LIST symbol_list functions = { 0 };
	if (name)
		TRY(find_kernel_functions(copies, name, err, &functions));
	vec_for_each(function, &functions)
		if (!kernel_changes_add_trigger(&trace->kernel, function->start))
			return fail_memory(err);
	return 0;
}

static int save_vdso(struct vm *vm, struct trace_file *file, const char *folder,
		     struct hind_error *err)
{
	AUTO_TEXT struct text bytes = { 0 };
	guest_read_file(vm, "/proc/self/maps", &bytes);
	text_terminated(&bytes);
	size_t position = 0;
	char *line;
	while ((line = next_line(&bytes, &position)) && !strstr(line, "[vdso]"))
		continue;
	if (!line)
		return 0;
	uint64_t start = strtoull(line, &line, 16), end = strtoull(line + 1, NULL, 16);
	int result = guest_read_memory(vm, start, end - start, &bytes);
	if (result)
		return vm_fail(result, "read the vdso", err);
	struct path path = path_of("%s/vdso", folder);
	TRY(save_bytes(bytes.bytes, bytes.size, path, err));
	return build_ids_see_other_vdso(&file->build_ids, path.text, err);
}

static void name_threads(struct vm *vm, struct trace_file *file, uint64_t tsc)
{
	AUTO_TEXT struct text entries = { 0 }, name = { 0 };
	guest_list_folder(vm, "/proc", &entries);
	for_each_name(entry, &entries) {
		if (!isdigit((uint8_t)entry[0]) ||
		    guest_read_file(vm, path_of("/proc/%s/comm", entry).text, &name) || !name.size)
			continue;
		name.size--;
		int32_t pid = (int32_t)strtol(entry, NULL, 10);
		trace_file_comm(file, pid, pid, text_terminated(&name), false, tsc);
	}
}

static int map_init(struct cpu_trace *trace, const char *path, uint64_t tsc, struct hind_error *err)
{
	AUTO(binary_close) struct binary init = { 0 };
	binary_open(path, &init);
	vec_for_each(segment, &init.segments) {
		uint64_t lead = segment->address % GUEST_PAGE_SIZE;
		struct mapped_file file = {
			.start = segment->address - lead,
			.size = align_up(lead + segment->file_size, GUEST_PAGE_SIZE),
			.offset = segment->offset - lead,
			.path = path,
		};
		if (segment->executable)
			TRY(user_code_add_existing(&trace->user, INIT_PID, &file, tsc, err));
	}
	return 0;
}

int guest_survey(struct vm *vm, struct cpu_trace *trace, const char *init, struct hind_error *err,
		 uint64_t start_order[6])
{
	struct trace_file *file = trace->file;
	struct path folder = path_of("%s/" KCORE_FOLDER, file->destination.folder.text);
	AUTO_TEXT struct text symbols = { 0 };
	TRY(save_symbols(vm, folder.text, &symbols, err));
	struct host copies = { .proc = folder.text };
	TRY(map_kernel(trace, &copies, err));
	start_order[0] = trace->kernel.code.text_start;
	start_order[1] = trace->kernel.code.text_end;
	start_order[2] = address_of(&symbols, "do_init_module");
	find_signal_functions(&symbols, start_order[0], start_order + 3);
	trace->last_address = address_of(&symbols, "perf_reboot");
	trace->panic_address = address_of(&symbols, "panic");
	TRY(find_triggers(trace, &copies, err));
	write_kernel_id(vm, file);
	TRY(save_vdso(vm, file, folder.text, err));

	struct perf_time_conv clock = processor_clock(&file->processor);
	uint64_t boot = perf_ticks_of_time(&clock, NS_PER_SECOND / 1000);
	name_threads(vm, file, boot);
	return map_init(trace, init, boot, err);
}
