/* --kcore, from a made-up /proc. */
#include <elf.h>

#include "record/existing.h"
#include "record/live/hardware.h"
#include "support/fake_machine.h"
#include "support/live_kernel.h"

#define MEMORY_START 0xffffffff81000000

enum { MEMORY_SIZE = 1 << 20 };

static struct {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint8_t memory[MEMORY_SIZE];
} core;

static void given_kernel(void)
{
	need_live_kernel("-e cpu-clock");
	fake_machine(1);
	core.header = (Elf64_Ehdr){ .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
						 EV_CURRENT },
				    .e_type = ET_CORE,
				    .e_machine = EM_X86_64,
				    .e_version = EV_CURRENT,
				    .e_phoff = sizeof(core.header),
				    .e_ehsize = sizeof(core.header),
				    .e_phentsize = sizeof(core.segment),
				    .e_phnum = 1 };
	core.segment = (Elf64_Phdr){ .p_type = PT_LOAD,
				     .p_flags = PF_R,
				     .p_offset = core.memory - (uint8_t *)&core,
				     .p_vaddr = MEMORY_START,
				     .p_filesz = MEMORY_SIZE,
				     .p_memsz = MEMORY_SIZE };
	uint64_t seed = 1;
	for (size_t i = 0; i < MEMORY_SIZE; i++)
		core.memory[i] = random_next(&seed);
	write_file(scratch("proc/kcore"), &core, sizeof(core));
	run_ok("printf 'ffffffff81010000 T _text\\nffffffff81020000 T _etext\\n' >proc/kallsyms; "
	       "echo 'ext4 65536 1 - Live 0xffffffff81080000' >proc/modules");
}

static int record(bool kcore, struct hind_error *err)
{
	struct record_request request = { .kcore = kcore, .command = (char *[]){ "true", NULL } };
	struct hardware_options options = { .kernel = &linux_kernel,
					    .output = scratch("out"),
					    .command_line = (const char *[]){ NULL } };
	struct plan *plan;
	struct hardware_result result;
	assert_ok(fake_plan(request, "cpu-clock", false, err, &plan), err);
	return hardware_record(plan, &options, err, &result);
}

static void the_code_of_kernel_and_modules_is_copied(void **state)
{
	given_kernel();
	struct hind_error err;
	assert_ok(record(true, &err), &err);
	run_ok("cmp proc/kallsyms out/kcore_dir/kallsyms && cmp proc/modules out/kcore_dir/modules");
	const char *maps = run_ok("perf script -i out --show-mmap-events");
	assert_contains(maps, "0xffffffff81010000(0x10000)");
	assert_contains(maps, "[ext4]");
	assert_contains(run_ok("hindtrace info -i out"), "cpu-clock");

	const char *copy = read_file(scratch("out/kcore_dir/kcore"), NULL);
	Elf64_Ehdr header;
	memcpy(&header, copy, sizeof(header));
	assert_int_equal(header.e_phnum, 2);
	const size_t starts[] = { 0x10000, 0x80000 };
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		Elf64_Phdr segment;
		memcpy(&segment, copy + header.e_phoff + i * sizeof(segment), sizeof(segment));
		assert_int_equal(segment.p_vaddr, MEMORY_START + starts[i]);
		assert_int_equal(segment.p_filesz, 0x10000);
		assert_memory_equal(copy + segment.p_offset, core.memory + starts[i], 0x10000);
	}
}

static void bpf_programs_and_trampolines_are_copied_up_to_the_next_symbol(void **state)
{
	given_kernel();
	run_ok("printf '%%s\\t[%%s]\\n' 'ffffffff81080000 t ext4_open' ext4 "
	       "'ffffffff81040800 t bpf_prog_2' bpf 'ffffffff81040040 t bpf_prog_1' bpf "
	       "'ffffffff810f0000 t ftrace_trampoline' __builtin__ftrace >>proc/kallsyms");
	struct hind_error err;
	assert_ok(record(true, &err), &err);

	const char *copy = read_file(scratch("out/kcore_dir/kcore"), NULL);
	Elf64_Ehdr header;
	memcpy(&header, copy, sizeof(header));
	assert_int_equal(header.e_phnum, 4);
	const size_t starts[] = { 0x40040, 0xf0000 }, ends[] = { 0x80000, MEMORY_SIZE };
	for (size_t i = 0; i < COUNT_OF(starts); i++) {
		Elf64_Phdr segment;
		memcpy(&segment, copy + header.e_phoff + (2 + i) * sizeof(segment),
		       sizeof(segment));
		assert_int_equal(segment.p_vaddr, MEMORY_START + starts[i]);
		assert_int_equal(segment.p_filesz, ends[i] - starts[i]);
		assert_memory_equal(copy + segment.p_offset, core.memory + starts[i],
				    segment.p_filesz);
	}
	run_ok("rm -r out*");
}

static void a_module_ends_where_the_next_starts(void **state)
{
	fake_machine(1);
	run_ok("printf '1000 T _text\\n2000 T _etext\\n' >proc/kallsyms; "
	       "printf 'late 4096 0 - Live 0x12000\\nearly 65536 0 - Live 0x10000\\n' >proc/modules");
	struct host host = { .proc = scratch("proc") };
	AUTO_MAP_LIST struct map_list maps = { 0 };
	struct hind_error err;
	assert_ok(map_list_read_kernel(&maps, &host, &err), &err);
	assert_int_equal(maps.all.count, 3);
	assert_string_equal(maps.all.items[1].path, "[early]");
	assert_int_equal(maps.all.items[1].length, 0x2000);
	assert_int_equal(maps.all.items[2].length, 0x1000);
}

static void folders_and_files_replace_each_other(void **state)
{
	given_kernel();
	struct hind_error err;
	const bool as_folder[] = { true, true, true, false, false, true };
	for (size_t i = 0; i < COUNT_OF(as_folder); i++) {
		assert_ok(record(as_folder[i], &err), &err);
		if (i)
			assert_string_equal(run_ok("ls -dp out* | tr -d '\\n'"),
					    format("out%sout.old%s", as_folder[i] ? "/" : "",
						   as_folder[i - 1] ? "/" : ""));
	}
	run_ok("rm proc/kcore");
	assert_int_equal(record(true, &err), HIND_ERR_SYSTEM);
	assert_contains(err.message, "CONFIG_PROC_KCORE");
	assert_string_equal(run_ok("ls -dp out*"), "out/\nout.old\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_code_of_kernel_and_modules_is_copied),
		cmocka_unit_test(bpf_programs_and_trampolines_are_copied_up_to_the_next_symbol),
		cmocka_unit_test(a_module_ends_where_the_next_starts),
		cmocka_unit_test(folders_and_files_replace_each_other),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
