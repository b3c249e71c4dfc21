/* The lines are those of perf report -D. */
#include "dump/trace_info.h"

#include <inttypes.h>

#include "base/escape.h"
#include "dump/fields.h"
#include "spe/setup.h"

#define DECIMAL "%" PRIu64
#define SIGNED "%" PRId64
#define HEX "%#" PRIx64

/* What to print for each word in turn. A list ends with NULL. */

static const char *const pt_lines[] = {
	"PMU Type            " SIGNED,	"Time Shift          " DECIMAL,
	"Time Multiplier     " DECIMAL, "Time Zero           " DECIMAL,
	"Cap Time Zero       " SIGNED,	"TSC bit             " HEX,
	"NoRETComp bit       " HEX,	"Have sched_switch   " SIGNED,
	"Snapshot mode       " SIGNED,	"Per-cpu maps        " SIGNED,
	"MTC bit             " HEX,	"MTC freq bits       " HEX,
	"TSC:CTC numerator   " DECIMAL, "TSC:CTC denominator " DECIMAL,
	"CYC bit             " HEX,	"Max non-turbo ratio " DECIMAL,
	"Filter string len.  " DECIMAL, NULL,
};
static const char *const pt_lines_after_filter[] = { "Cap Event Trace     " DECIMAL, NULL };

/* The misspelling is perf's. */
static const char *const bts_lines[] = {
	"PMU Type           " SIGNED,
	"Time Shift         " DECIMAL,
	"Time Muliplier     " DECIMAL,
	"Time Zero          " DECIMAL,
	"Cap Time Zero      " SIGNED,
	"Snapshot mode      " SIGNED,
	NULL,
};

static const char *const spe_1_lines[] = { "PMU Type           :" SIGNED,
					   "Per CPU mmaps      :" SIGNED, NULL };
static const char *const spe_2_lines[] = { "Header version     :" SIGNED,
					   "Header size        :" SIGNED,
					   "PMU type v2        :" SIGNED,
					   "CPU number         :" SIGNED, NULL };
static const char *const spe_cpu_lines[] = {
	"  Magic            :0x%" PRIx64, "  CPU #            :" SIGNED,
	"  Num of params    :" SIGNED,	  "  MIDR             :0x%" PRIx64,
	"  PMU Type         :" SIGNED,	  "  Min Interval     :" SIGNED,
	"  Event Filter     :0x%" PRIx64, NULL,
};

static size_t word_count(struct span words)
{
	return words.left / sizeof(uint64_t);
}

static uint64_t word_at(struct span words, size_t index)
{
	span_array(&words, index, sizeof(uint64_t));
	return span_u64(&words);
}

static void add_lines(struct text *text, const char *const *lines, struct span *words)
{
	for (; *lines && word_count(*words); lines++) {
		text_string(text, "\n  ");
		text_printf(text, *lines, span_u64(words));
	}
}

static void add_unknown_words(struct text *text, struct span words, size_t first)
{
	for (size_t index = first; word_count(words); index++) {
		line_item(text, index);
		field_hex(text, "word", span_u64(&words));
	}
}

static void add_pt_info(struct text *text, struct span *words)
{
	size_t count = COUNT_OF(pt_lines) - 1;
	bool has_filter = word_count(*words) >= count;
	uint64_t length = word_at(*words, count - 1);

	add_lines(text, pt_lines, words);
	if (!has_filter || length >= max_u64(words->left, 1))
		return;
	struct span filter = span_take(words, length ? align_up(length + 1, sizeof(uint64_t)) : 0);
	text_string(text, "\n  Filter string       ");
	text_name(text, length ? span_string(&filter) : "", 0);
	add_lines(text, pt_lines_after_filter, words);
}

/* Takes up to @count words, and lists those that @lines has no name for too. */
static void add_block(struct text *text, const char *const *lines, uint64_t count,
		      struct span *words)
{
	count = min_u64(count, word_count(*words));
	struct span block = span_take(words, count * sizeof(uint64_t));

	add_lines(text, lines, &block);
	add_unknown_words(text, block, count - word_count(block));
}

static void add_spe_info(struct text *text, struct span *words)
{
	if (word_count(*words) < SPE_V2_WORDS) {
		add_lines(text, spe_1_lines, words);
		return;
	}
	uint64_t cpus = word_at(*words, SPE_V2_CPU_COUNT);
	add_block(text, spe_2_lines, max_u64(word_at(*words, SPE_V2_HEADER_WORDS), SPE_V2_WORDS),
		  words);
	for (; cpus && word_count(*words); cpus--)
		add_block(text, spe_cpu_lines,
			  SPE_CPU_MIDR + (uint32_t)word_at(*words, SPE_CPU_COUNT), words);
}

void dump_trace_info(struct text *text, struct perf_auxtrace_info info)
{
	size_t count = word_count(info.words);

	if (info.type == AUXTRACE_INTEL_PT)
		add_pt_info(text, &info.words);
	else if (info.type == AUXTRACE_INTEL_BTS)
		add_lines(text, bts_lines, &info.words);
	else if (info.type == AUXTRACE_ARM_SPE)
		add_spe_info(text, &info.words);
	add_unknown_words(text, info.words, count - word_count(info.words));
}
