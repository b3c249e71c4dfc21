/* Targets for the call chains that are put together from other parts of a recording. */
#include "fuzz/target.h"
#include "support/story.h"

enum { CODE = 0x10000, GENERATED = 0x20000, STACK = 0x70000, STACK_WORDS = 64, SAMPLES = 40 };

/* An input is a byte that chooses the machine, a stack, and the file that the samples are in. */
static void prepare_unwind(seed_list *seeds)
{
	static const char *const variants[] = { "-O2", "-O0",
						"-O2 -g -fno-asynchronous-unwind-tables" };
	/* It has a PLT, and aligns its stack, both of which take expressions. */
	write_text("binary.c",
		   "void use(void *, void *);\n"
		   "void entry(int n) { _Alignas(64) char a[64], b[n]; use(a, b); use(b, a); }\n"
		   "int other(int n) { use(&n, 0); return n; }\n");
	for (uint64_t i = 0, seed = 1; i < COUNT_OF(variants); i++) {
		run_ok(SEED_COMPILER
		       " -fPIC -shared -nostdlib -Wl,-z,norelro,-z,noseparate-code %s binary.c -o binary",
		       variants[i]);
		AUTO_TEXT struct text input = { 0 };
		for (int byte = 0; byte < 2 * STACK_WORDS; byte++)
			text_char(&input, (char)random_next(&seed));
		size_t size;
		const char *binary = read_file("binary", &size);
		text_bytes(&input, binary, size);
		seed_bytes(seeds, 2, input.bytes, input.size);
	}
}

/* Stray values would end every walk at its first step. */
static uint64_t likely_word(uint16_t choice)
{
	uint64_t number = choice >> 2;
	const uint64_t words[] = { CODE + 0x200 + number % 0x200,
				   STACK + 8 * (number % STACK_WORDS), GENERATED + number,
				   -(number % 1024) };
	return words[choice & 3];
}

static void run_unwind(struct span input)
{
	bool is_arm = span_u8(&input) & 1;
	uint64_t stack[STACK_WORDS], registers[33];
	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = likely_word(span_u16(&input));
	write_file("binary", input.at, input.left);

	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_CALLCHAIN | SAMPLE_REGS_USER | SAMPLE_STACK_USER;
	event.attr.sample_regs_user = is_arm ? 0x1ffffffff : 0xff0fff;
	struct story story;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 100, 100);
	story_mmap(&story, CODE, 0x1000, "/binary");
	story_mmap(&story, GENERATED, 0x4000, "//anon");
	for (size_t i = 0; i < SAMPLES; i++) {
		for (size_t number = 0; number < COUNT_OF(registers); number++)
			registers[number] = stack[(i + number) % STACK_WORDS];
		registers[is_arm ? 31 : 7] = STACK;
		uint64_t ip = registers[is_arm ? 32 : 8] = i % 8 ? CODE + 0x280 + 7 * i : stack[i];
		story_sample(&story, (struct perf_sample){
					     .ip = ip,
					     .user_registers = { 2, event.attr.sample_regs_user,
								 registers },
					     .stack = (const uint8_t *)stack,
					     .stack_size = sizeof(stack),
					     .stack_used = sizeof(stack) - i });
	}
	story_end(&story);
	fuzz_command("report", "-i story.data --symfs .");
}

const struct fuzz_target unwind_target = { .name = "unwind",
					   .prepare = prepare_unwind,
					   .run = run_unwind };

/* An input is a row of records. Each has its kind and thread in a byte, its length in another, and
 * then a byte for each word of its chain or its body. */
static void prepare_deferred(seed_list *seeds)
{
	static const uint8_t records[] = { 0, 4, 255, 9, 253, 7, 4, 2,	 253, 7,   1,
					   4, 7, 2,   5, 6,   0, 2, 253, 7,   5,   2,
					   7, 0, 2,   3, 1,   1, 1, 0,	 2,   253, 8 };
	seed_bytes(seeds, 3, records, sizeof(records));
}

static void run_deferred(struct span input)
{
	static const char *const commands[] = { "script", "report", "inject -o out" };
	static const uint64_t markers[] = { CONTEXT_USER_DEFERRED, CONTEXT_USER, CONTEXT_KERNEL };
	const char *command = commands[span_u8(&input) % COUNT_OF(commands)];
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	for (uint64_t time = 1, words[16]; input.left; time++) {
		uint8_t kind = span_u8(&input);
		size_t count = span_u8(&input) % COUNT_OF(words);
		for (size_t i = 0; i < count; i++) {
			uint8_t byte = span_u8(&input);
			words[i] = byte >= 253 ? markers[byte - 253] : byte;
		}
		story_at(&story, time, 0, 100, 100 + (kind >> 2 & 3));
		if (kind & 3)
			perf_write_sideband(story.writer, &story.origin,
					    kind & 1 ? RECORD_CALLCHAIN_DEFERRED : RECORD_EXIT,
					    MISC_USER, words, count * sizeof(*words));
		else
			story_sample(&story, (struct perf_sample){ .callchain = words,
								   .callchain_count = count });
	}
	story_end(&story);
	fuzz_command(command, "-i story.data");
}

const struct fuzz_target deferred_target = { .name = "deferred",
					     .prepare = prepare_deferred,
					     .run = run_deferred };
