#include "support/specimens.h"

#include <stdio.h>
#include <sys/stat.h>

#include "support/forge.h"
#include "support/images.h"
#include "support/spe.h"

enum { JIT_CODE = 0x700000, MAPPED_CODE = 0x800000, SLICES = 6 };

static void write_program(struct program *program)
{
	program_write("program", 1, program);
	program->path = "/program";
}

void specimen_run_machine(struct machine *machine, struct machine_options options, unsigned scale)
{
	options.cpus = 2;
	options.psb_period = 256;
	machine_begin(machine, options);
	write_program(&machine->program);
	machine_fork(machine, machine_spawn(machine, "walker", &machine->program), true);
	for (unsigned slice = 0; slice < SLICES; slice++)
		machine_run(machine, slice % 2, &machine->walkers[slice / 3], 100 * scale);
}

static void write_pt(struct machine_options options, unsigned scale)
{
	AUTO_MACHINE struct machine machine;
	specimen_run_machine(&machine, options, scale);
	size_t size = machine.cpus[0].encoder.out.size;
	machine_save(&machine, 0, 0, size / 16 * 8);
	if (options.snapshots)
		machine_save(&machine, 0, size / 4, size);
	machine_save_and_end(&machine);
}

static void write_jitdump(void)
{
	enum { LOAD, MOVE };
	AUTO_FORGE struct forge dump = { 0 };

	forge_put(&dump, "44444488", 0x4a695444, 1, 40, 62, 0, 100, U64(1), U64(0));
	forge_put(&dump, "448448888s8", LOAD, 72, U64(3), 100, 100, U64(JIT_CODE), U64(JIT_CODE),
		  U64(8), U64(1), "jitted", U64(0xc390909090909090));
	forge_put(&dump, "4484488888", MOVE, 64, U64(12), 100, 100, U64(0), U64(JIT_CODE),
		  U64(JIT_CODE + 8), U64(8), U64(1));
	write_file(scratch("jit-100.dump"), dump.text.bytes, dump.text.size);
}

static void write_symbol_lists(void)
{
	write_text("kallsyms", "ffffffff81000000 T _text\n"
			       "ffffffff81000010 t first\n"
			       "ffffffff81000100 W second\n"
			       "ffffffff81001000 T _etext\n"
			       "ffffffffc0002000 t in_module\t[ext4]\n");
	mkdir(scratch("tmp"), 0777);
	write_text("tmp/perf-100.map", "800000 20 LazyCompile:~first a.js:1\n"
				       "0x800020 0x100 second\n");
}

static void write_sample(struct story *story, const struct program *program, unsigned index)
{
	const struct program_block *block = &program->blocks[index % (PROGRAM_BLOCKS - 1)];
	uint64_t first = PROGRAM_LINKED_AT + block->first, last = PROGRAM_LINKED_AT + block->last;
	const uint64_t places[] = { first, JIT_CODE + index % 16, MAPPED_CODE + index % 64,
				    SPECIMEN_KERNEL_TEXT + 0x20, 0xffffffffc0002010 };
	uint64_t ip = places[index % COUNT_OF(places)];
	const uint64_t chain[] = { ip >> 63 ? -128 : -512, ip, -512, last, MAPPED_CODE };
	const struct perf_branch branches[] = {
		{ .from = last, .to = PROGRAM_LINKED_AT + block[1].first, .cycles = 3 },
		{ .from = PROGRAM_LINKED_AT + block[1].last, .to = first, .mispredicted = true },
	};

	story_at(story, 10 + index, 0, 100, 100);
	story_sample(story, (struct perf_sample){ .ip = ip,
						  .period = 1000,
						  .callchain = chain,
						  .callchain_count = COUNT_OF(chain),
						  .branches = branches,
						  .branch_count = COUNT_OF(branches),
						  .addr = 64 * (uint64_t)index,
						  .weight = index,
						  .data_src = 0x142 });
}

static const char *write_samples(unsigned scale)
{
	struct perf_event event = story_event();
	struct program program;
	struct story story;

	write_program(&program);
	write_jitdump();
	event.attr.sample_type |= SAMPLE_CALLCHAIN | SAMPLE_BRANCH_STACK | SAMPLE_ADDR |
				  SAMPLE_WEIGHT | SAMPLE_DATA_SRC;
	event.attr.branch_sample_type = BRANCH_SAMPLE_ANY;
	story_begin(&story, &event);
	story_at(&story, 1, 0, -1, -1);
	story_mmap(&story, SPECIMEN_KERNEL_TEXT, 0x1000, "[kernel.kallsyms]");
	story_mmap(&story, 0xffffffffc0002000, 0x1000, "[ext4]");
	story_at(&story, 2, 0, 100, 100);
	story_exec(&story, "sampled");
	story_mmap(&story, PROGRAM_LINKED_AT, PROGRAM_SIZE, program.path);
	story_mmap(&story, MAPPED_CODE, 0x1000, "//anon");
	story_mmap(&story, 0x900000, 0x1000, "/jit-100.dump");
	story_fork(&story, 101, 101);
	for (unsigned i = 0; i < 10 * scale; i++)
		write_sample(&story, &program, i);
	return story_end(&story);
}

static void write_compressed(unsigned scale)
{
	AUTO_FORGE struct forge plain = { .big_endian = true }, packed = { .big_endian = true };

	for (unsigned i = 0; i < 10 * scale; i++)
		forge_sample(&plain, 0x1000 + i, 10 + i);
	forge_sample(&packed, 0x500, 5);
	forge_compressed(&packed, &plain, RECORD_COMPRESSED, 64);
	forge_file("perf.data", &packed, (struct forge_form){ 0 });
}

static void adopt(const char *path)
{
	assert_int_equal(rename(path, scratch("perf.data")), 0);
}

void specimen_write(enum specimen specimen, unsigned scale)
{
	write_symbol_lists();
	if (specimen == SPECIMEN_PT)
		write_pt((struct machine_options){ 0 }, scale);
	else if (specimen == SPECIMEN_PT_SNAPSHOTS)
		write_pt((struct machine_options){ .switches = SWITCHES_SAMPLED,
						   .pipe = true,
						   .snapshots = true,
						   .cyc = true },
			 scale);
	else if (specimen == SPECIMEN_SPE)
		adopt(spe_random_recording(1, NEOVERSE_N1, 20 * scale));
	else if (specimen == SPECIMEN_SAMPLES)
		adopt(write_samples(scale));
	else
		write_compressed(scale);
}

enum {
	PT = 1 << SPECIMEN_PT | 1 << SPECIMEN_PT_SNAPSHOTS,
	SPE = 1 << SPECIMEN_SPE,
	RICH = 1 << SPECIMEN_SAMPLES,
	SAMPLED = RICH | 1 << SPECIMEN_COMPRESSED,
	ALL = PT | SPE | SAMPLED,
};

static const struct {
	const char *arguments;
	unsigned specimens;
} commands[] = {
	{ "info", ALL },
	{ "info --json", ALL },
	{ "dump", ALL },
	{ "script --header --show-mmap-events --show-task-events --show-switch-events", ALL },
	{ "script --json", ALL },
	{ "script --itrace=be --ns", PT },
	{ "script --itrace=i200iglxwpoIe -F +ipc,+brstack,+insn", PT },
	{ "script --itrace=i1usGLe", PT },
	{ "script --call-ret-trace", PT },
	{ "script --call-ret-trace --stacks exact", PT },
	{ "script --itrace=qi", PT },
	{ "script -F +brstacksym,+brstackinsn,+srcline,+data_src --stitch-lbr", RICH },
	{ "report", ALL },
	{ "report --tree --inline", PT | SAMPLED },
	{ "report --stacks perf --csv", PT },
	{ "report --sort srcline", PT | RICH },
	{ "report --sort comm,cpu,dso -g callee", PT | RICH },
	{ "annotate", PT | SPE | RICH },
	{ "report --branches", PT | RICH },
	{ "report --mem=cacheline --json", SPE | RICH },
	{ "inject --itrace=i50ile -o out", PT },
	{ "inject --itrace=M -o out", SPE },
	{ "archive -o out", PT | RICH },
	{ "export --format html -o out", PT | RICH },
	{ "export --format perfetto -o out", PT },
	{ "export --format pprof -o out", PT | SAMPLED },
	{ "export --format folded -o out", PT | SAMPLED },
	{ "export --format bolt -o out", PT | RICH },
	{ "export --format llvm -o out", PT | RICH },
	{ "export --format sqlite -o out", PT | SPE | RICH },
	{ "export --format csv -o out", ALL },
	{ "export --format parquet -o out", ALL },
};

const char *specimen_command(enum specimen specimen, size_t index)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (commands[i].specimens >> specimen & 1 && !index--)
			return commands[i].arguments;
	return NULL;
}

size_t specimen_command_count(enum specimen specimen)
{
	size_t count = 0;
	while (specimen_command(specimen, count))
		count++;
	return count;
}
