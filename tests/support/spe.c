#include "support/spe.h"

enum { SPE_PMU = 8, CPUS = 5 };

void put_packet(struct text *trace, unsigned header, uint64_t payload)
{
	if (header >> 8)
		text_char(trace, (char)(header >> 8));
	text_char(trace, (char)header);
	text_bytes(trace, &payload, 1U << (header >> 4 & 3));
}

void put_load(struct text *trace, uint64_t pc, uint64_t address, uint16_t latency, uint64_t time)
{
	put_packet(trace, 0xb0, AT_EL0 | pc);
	append_hex(trace, "49 00  52 16 00  43 00");
	put_packet(trace, 0x98, latency);
	put_packet(trace, 0xb2, address);
	put_packet(trace, 0x71, time);
}

static uint64_t random_code_address(uint64_t *seed)
{
	uint64_t offset = 4 * random_below(seed, 500);
	return random_below(seed, 8) ? AT_EL0 | (SPE_STORY_TEXT + offset)
				     : AT_EL1 | (0xff800008000000 + offset);
}

void put_random_record(struct text *trace, uint64_t *seed, uint64_t time)
{
	unsigned class = random_below(seed, 3);

	put_packet(trace, 0xb0, random_code_address(seed));
	text_repeat(trace, 0, random_below(seed, 3) ? 0 : random_below(seed, 20));
	put_packet(trace, 0x48 + class, random_below(seed, class ? 256 : 2));
	put_packet(trace, 0x42 + 0x10 * random_below(seed, 4), random_next(seed));
	for (unsigned index = 0; index < 3; index++)
		put_packet(trace, 0x98 + index, random_below(seed, 4096));
	if (class == 1) {
		put_packet(trace, 0xb2, random_next(seed));
		put_packet(trace, 0xb3, random_next(seed));
		put_packet(trace, 0x43 + 0x10 * random_below(seed, 2), random_below(seed, 16));
	} else if (class == 2) {
		put_packet(trace, 0xb1, random_code_address(seed));
	}
	if (!random_below(seed, 10))
		put_packet(trace, 0x2198 + random_below(seed, 8), random_below(seed, 100));
	put_packet(trace, 0x71, time);
}

void spe_story_begin(struct story *story, const char *cpuid, const uint64_t *words, size_t count)
{
	static const uint64_t version_1[] = { SPE_PMU, 1 };
	struct perf_event event = story_event();

	event.name = "arm_spe_0//";
	event.attr.type = SPE_PMU;
	event.attr.sample_type |= SAMPLE_IDENTIFIER | SAMPLE_PHYS_ADDR | SAMPLE_DATA_SRC;
	story_begin(story, &event);
	perf_write_string_feature(story->writer, FEATURE_ARCH, "aarch64");
	perf_write_string_feature(story->writer, FEATURE_CPUID, cpuid);
	perf_write_cpu_counts(story->writer, CPUS, CPUS);
	perf_write_time_conv(
		story->writer,
		&(struct perf_time_conv){ .present = true, .cap_user_time_zero = true, .mult = 1 });
	perf_write_auxtrace_info(story->writer, AUXTRACE_ARM_SPE, words ? words : version_1,
				 words ? count : COUNT_OF(version_1));

	story_at(story, 1, 0, 100, 100);
	story_comm(story, "first");
	story_mmap(story, SPE_STORY_TEXT, 0x1000, "/opt/first");
}

void spe_story_trace(struct story *story, int32_t cpu, int32_t tid, uint64_t offset,
		     struct text *trace)
{
	struct perf_auxtrace buffer = { .size = trace->size,
					.offset = offset,
					.reference = 0,
					.idx = cpu < 0 ? tid : cpu,
					.tid = tid,
					.cpu = cpu };
	perf_write_auxtrace(story->writer, &buffer, trace->bytes);
	text_free(trace);
}

const char *spe_recording_of(struct text *trace)
{
	struct story story;
	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	spe_story_trace(&story, 0, 100, 0, trace);
	return story_end(&story);
}

static void switch_to(struct story *story, uint64_t time, int32_t cpu, int32_t tid)
{
	int32_t previous = tid == 100 ? 200 : 100;
	story_at(story, time, cpu, previous, previous);
	perf_write_switch(story->writer, &story->origin, RECORD_SWITCH_CPU_WIDE,
			  &(struct perf_switch){ .out = true, .other_pid = tid, .other_tid = tid });
}

const char *spe_random_recording(uint64_t seed, const char *cpuid, unsigned records)
{
	struct story story;
	struct text traces[CPUS] = { 0 };
	uint64_t time = 1000;

	spe_story_begin(&story, cpuid, NULL, 0);
	story_at(&story, 2, 0, 200, 200);
	story_comm(&story, "second");
	story_mmap(&story, SPE_STORY_TEXT, 0x400, "/opt/second");
	for (int32_t cpu = 0; cpu < CPUS; cpu++)
		switch_to(&story, 3, cpu, 100);

	for (unsigned i = 0; i < records; i++) {
		int32_t cpu = (int32_t)random_below(&seed, CPUS);
		time += random_below(&seed, 3) ? 0 : random_below(&seed, 300);
		if (!random_below(&seed, 20))
			switch_to(&story, time, cpu, random_below(&seed, 2) ? 100 : 200);
		if (i == records / 2) {
			story_at(&story, time, cpu, 200, 200);
			story_comm(&story, "renamed");
			story_mmap(&story, SPE_STORY_TEXT + 0x400, 0x400, "/opt/late");
		}
		put_random_record(&traces[cpu], &seed, time);
	}
	for (int32_t cpu = 0; cpu < CPUS; cpu++)
		spe_story_trace(&story, cpu, -1, 0, &traces[cpu]);
	return story_end(&story);
}

void run_spegen(const char *name, const char *options)
{
	const char *generator = TOOLS_DIR "/spegen.py";
	need_program("python3");
	run_ok("python3 '%s' %s.data %s >%s.csv", generator, name, options, name);
}
