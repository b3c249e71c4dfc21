/* Which BPF code --kcore keeps, when the kernel says that each trampoline fills a page. */
#include <elf.h>

#include "record/live/bpf_programs.h"
#include "support/test.h"

#define MEMORY_START 0xffffffffc0000000

enum { PAGE = 4096, MEMORY_SIZE = 2 * PAGE, KSYMBOL_OF_BPF = 1 };

struct named_record {
	uint32_t type;
	uint16_t misc, size;
	uint64_t address;
	uint32_t length;
	uint16_t kind, flags;
	char name[24];
	uint64_t time;
};

#define NAMED(name_, offset, length_, flags_)                                                    \
	{                                                                                        \
		.type = RECORD_KSYMBOL, .size = sizeof(struct named_record),                     \
		.address = MEMORY_START + (offset), .length = (length_), .kind = KSYMBOL_OF_BPF, \
		.flags = (flags_), .name = #name_                                                \
	}
#define TRAMPOLINE NAMED(bpf_trampoline_1, 0x80, PAGE, 0)
#define PROGRAM NAMED(bpf_prog_a, 0x200, 42, 0)
#define PROGRAM_GOES NAMED(bpf_prog_a, 0x200, 42, KSYMBOL_GOES)

static void given_kcore(void)
{
	static struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		uint8_t memory[MEMORY_SIZE];
	} core = { .header = { .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					    EV_CURRENT },
			       .e_type = ET_CORE,
			       .e_phoff = sizeof(core.header),
			       .e_phentsize = sizeof(core.segment),
			       .e_phnum = 1 },
		   .segment = { .p_type = PT_LOAD,
				.p_offset = sizeof(core.header) + sizeof(core.segment),
				.p_vaddr = MEMORY_START,
				.p_filesz = MEMORY_SIZE,
				.p_memsz = MEMORY_SIZE } };
	for (size_t i = 0; i < MEMORY_SIZE; i++)
		core.memory[i] = (uint8_t)i;
	write_file(scratch("kcore"), &core, sizeof(core));
}

/* The length and the name of each that is kept, if all @records are read at once. */
static const char *kept_of(struct named_record *records, size_t count)
{
	static struct bpf_programs programs;
	struct perf_event event = {
		.name = "dummy",
		.attr = { .type = EVENT_SOFTWARE, .sample_type = SAMPLE_TIME, .sample_id_all = 1 }
	};
	struct host host = { .proc = scratch(".") };
	struct plan plan = { .host = &host };
	struct evlist evlist = { .plan = &plan };
	struct hind_error err;
	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO_PERF_WRITER struct perf_writer *writer = NULL;

	given_kcore();
	programs.count = 0;
	assert_ok(output_create(scratch("perf.data"), &err, &output), &err);
	assert_ok(perf_writer_open(&output, PERF_FORM_FILE, &event, 1, &err, &writer), &err);
	for (size_t i = 0; i < count; i++)
		records[i].time = i + 1;
	for (size_t i = 0; i < count; i++) {
		struct perf_record record = { .type = RECORD_KSYMBOL,
					      .bytes = (const uint8_t *)&records[i],
					      .size = sizeof(*records),
					      .event = &event };
		struct span rest = span_of(records + i + 1, (count - i - 1) * record.size, false);
		assert_in_range(bpf_programs_keep(&programs, &evlist, &record, rest, writer, &err),
				0, 1);
	}
	assert_ok(perf_writer_finish(writer, &err), &err);
	assert_ok(output_commit(&output, &err), &err);
	return run_ok("hindtrace dump | sed -n 's/.*KSYMBOL.* length=\\([^ ]*\\).* name=/\\1 /p'");
}

static void code_that_is_packed_behind_a_trampoline_is_kept(void **state)
{
	struct named_record later[] = { TRAMPOLINE, PROGRAM }, earlier[] = { PROGRAM, TRAMPOLINE };
	assert_string_equal(kept_of(later, COUNT_OF(later)),
			    "384 bpf:trampoline_1\n42 bpf_prog_a\n");
	assert_string_equal(kept_of(earlier, COUNT_OF(earlier)),
			    "42 bpf_prog_a\n384 bpf:trampoline_1\n");
}

static void code_whose_place_may_have_been_taken_is_not(void **state)
{
	struct named_record gone[] = { PROGRAM, PROGRAM_GOES, TRAMPOLINE };
	struct named_record covered[] = { PROGRAM, NAMED(bpf_prog_b, 0x1c0, 99, 0) };
	assert_string_equal(kept_of(gone, COUNT_OF(gone)), "4096 bpf:trampoline_1\n");
	assert_string_equal(kept_of(covered, COUNT_OF(covered)), "99 bpf_prog_b\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(code_that_is_packed_behind_a_trampoline_is_kept),
		cmocka_unit_test(code_whose_place_may_have_been_taken_is_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
