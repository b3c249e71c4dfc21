/* Targets that run whole commands on a recording. An input's first byte chooses the command. */
#include <stdio.h>

#include "fuzz/target.h"
#include "support/forge.h"
#include "support/packets.h"
#include "support/spe.h"

enum { COMMAND_BITS = 5 };

static void prepare_container(seed_list *seeds)
{
	for (unsigned specimen = 0; specimen < SPECIMEN_COUNT; specimen++) {
		size_t first = seeds->count;
		specimen_write(specimen, 1);
		seed_file(seeds, specimen_command_count(specimen), "perf.data");
		for (size_t i = first; i < seeds->count; i++)
			seeds->items[i].bytes[0] |= specimen << COMMAND_BITS;
	}

	AUTO_FORGE struct forge records = { 0 };
	forge_sample(&records, 0x1000, 5);
	forge_aux_sample(&records, 6, "\2\202\2\202\2\202\2\202");
	for (unsigned type = 1; type < RECORD_TYPE_COUNT; type++) {
		if (type == RECORD_SAMPLE || (type > 24 && type < RECORD_FIRST_USER_TYPE))
			continue;
		forge_begin(&records, type, 0);
		forge_put(&records, "8888s", U64(0), U64(1), U64(0), U64(0), "name");
		forge_trailer(&records, 7);
	}
	for (unsigned form = 0; form < 4; form++)
		seed_file(seeds, 5,
			  forge_file("forged", &records,
				     (struct forge_form){ .pipe = form & 1, .narrow = form & 2 }));
}

static void run_container(struct span input)
{
	uint8_t choice = span_u8(&input);
	write_file("perf.data", input.at, input.left);
	fuzz_specimen_command((choice >> COMMAND_BITS) % SPECIMEN_COUNT,
			      choice % (1 << COMMAND_BITS));
}

const struct fuzz_target container_target = { .name = "container",
					      .prepare = prepare_container,
					      .run = run_container };

/* A recording in pipe form that lacks only its trace. */
static struct span pt_sideband;

static void prepare_pt(seed_list *seeds)
{
	unsigned choices = specimen_command_count(SPECIMEN_PT);
	AUTO_MACHINE struct machine machine;

	specimen_write(SPECIMEN_PT, 1);
	specimen_run_machine(&machine, (struct machine_options){ .pipe = true, .cyc = true }, 1);
	machine_end(&machine);
	pt_sideband.at = (const uint8_t *)read_file("perf.data", &pt_sideband.left);
	const struct text *trace = &machine.cpus[0].encoder.out;
	seed_bytes(seeds, choices, trace->bytes, trace->size);

	AUTO_TEXT struct text rare = { 0 };
	uint32_t start = PROGRAM_LINKED_AT + machine.program.blocks[0].first;
	append_packets(&rare,
		       format("psb tsc:3b9ae000 tma:1/0 cbr:a pip:1000 mode.64 fup:%x psbend "
			      "ltnt:TNTTN tx.begin fup:%x ptw:5 tx.abort fup:%x tip:%x ovf "
			      "fup:%x exstop.ip fup:%x vmcs:2000 pip.guest:3000 mode.32 "
			      "tip:%x tnt:TT pgd stop",
			      start, start, start, start, start, start, start));
	seed_bytes(seeds, choices, rare.bytes, rare.size);
}

static void run_pt(struct span input)
{
	uint8_t choice = span_u8(&input);
	AUTO_FORGE struct forge file = { 0 };

	text_bytes(&file.text, pt_sideband.at, pt_sideband.left);
	forge_record(&file, RECORD_AUXTRACE, 0, "8884444", U64(input.left), U64(0), U64(1000000000),
		     0, -1, 0, 0);
	text_bytes(&file.text, input.at, input.left);
	write_file("perf.data", file.text.bytes, file.text.size);
	fuzz_specimen_command(SPECIMEN_PT, choice);
}

const struct fuzz_target pt_target = { .name = "pt", .prepare = prepare_pt, .run = run_pt };

static void prepare_spe(seed_list *seeds)
{
	AUTO_TEXT struct text trace = { 0 };
	uint64_t seed = 1;

	specimen_write(SPECIMEN_SPE, 1);
	for (uint64_t time = 10; time < 20; time++)
		put_random_record(&trace, &seed, time);
	seed_bytes(seeds, specimen_command_count(SPECIMEN_SPE), trace.bytes, trace.size);
}

static void run_spe(struct span input)
{
	uint8_t choice = span_u8(&input);
	struct text trace = { 0 };

	text_bytes(&trace, input.at, input.left);
	promise(rename(spe_recording_of(&trace), "perf.data") == 0);
	fuzz_specimen_command(SPECIMEN_SPE, choice);
}

const struct fuzz_target spe_target = { .name = "spe", .prepare = prepare_spe, .run = run_spe };

/* An input is the rest of a format, a NUL, and the data of a sample. */
static void prepare_tracepoint(seed_list *seeds)
{
	static const char *const lines[] = {
		"\"pid=%d name=%s\", REC->pid, REC->name",
		"\"%s %ps %#llx\", __get_str(path), (void *)REC->ip, REC->ip >> 2 & 0xff",
		"\"%s%s\", REC->pid ? __print_flags(REC->pid, \"|\", { 1, \"S\" }) : \"R\", \"+\"",
		"\"%s %lu\", __print_symbolic(REC->pid, { 0, \"A\" }), REC->ip / 1000",
		"\"%s %pI4 %d\", __print_hex(REC->name, 4), REC->name, REC->name[1]",
		"\"%s %*d\", __print_array(REC->name, REC->pid, 2), REC->pid, 1",
	};
	specimen_write(SPECIMEN_SPE, 1);
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		AUTO_FORGE struct forge seed = { 0 };
		text_printf(&seed.text,
			    "\tfield:pid_t pid;\toffset:4;\tsize:4;\tsigned:1;\n"
			    "\tfield:char name[8];\toffset:8;\tsize:8;\tsigned:1;\n"
			    "\tfield:u64 ip;\toffset:16;\tsize:8;\tsigned:0;\n"
			    "\tfield:__data_loc char[] path;\toffset:24;\tsize:4;\tsigned:1;\n\n"
			    "print fmt: %s\n",
			    lines[i]);
		forge_put(&seed, "144s822s", 0, 300, 1, "name", U64(4096), 28, 5, "path");
		seed_bytes(seeds, 0, seed.text.bytes, seed.text.size);
	}
}

static void run_tracepoint(struct span input)
{
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	write_tracepoint_format(story.writer, span_string(&input));
	story_at(&story, 1, 0, 100, 100);
	story_sample(&story, (struct perf_sample){ .raw = input.at,
						   .raw_size = min_u64(input.left, 1000) });
	story_end(&story);
	fuzz_command("script", "-i story.data");
}

const struct fuzz_target tracepoint_target = { .name = "tracepoint",
					       .prepare = prepare_tracepoint,
					       .run = run_tracepoint };
