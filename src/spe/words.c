#include "spe/words.h"

#include "spe/packet.h"

static void add_word(struct text *text, const char *word, struct spe_wording wording)
{
	text_char(text, wording.separator);
	text_string(text, word);
}

/* Those that the architecture leaves to each processor. */
static void add_own_events(struct text *text, uint64_t events, struct spe_wording wording)
{
	enum { NEOVERSE_N1 = 0x4100d0c0, MAKER_AND_PART = 0x7f00fff0, LATE_PREFETCH = 1 << 12 };

	if ((wording.midr & MAKER_AND_PART) == NEOVERSE_N1 && (events & LATE_PREFETCH)) {
		add_word(text, "LATE-PREFETCH", wording);
		events -= LATE_PREFETCH;
	}
	if (events)
		add_word(text, "IMPDEF", wording);
	for (char before = ':'; events; events &= events - 1, before = ',') {
		text_char(text, before);
		text_unsigned(text, __builtin_ctzll(events), 0);
	}
}

void spe_event_words(struct text *text, uint64_t events, struct spe_wording wording)
{
	enum { KNOWN_TO_PERF_6 = 0x60fff, NAMED = 0x3ff0fff };
	static const char *const names[64] = {
		"EXCEPTION-GEN", "RETIRED",	     "L1D-ACCESS",
		"L1D-REFILL",	 "TLB-ACCESS",	     "TLB-REFILL",
		"NOT-TAKEN",	 "MISPRED",	     "LLC-ACCESS",
		"LLC-REFILL",	 "REMOTE-ACCESS",    "ALIGNMENT",
		[16] = "TXN",	 "SVE-PARTIAL-PRED", "SVE-EMPTY-PRED",
		"L2D-ACCESS",	 "L2D-MISS",	     "HITM",
		"LFB",		 "SNOOPED",	     "STREAMING-SVE",
		"SMCU",
	};

	uint64_t unnamed = events & ~(uint64_t)NAMED;
	if (wording.vocabulary != SPE_OUR_WORDS)
		events &= wording.vocabulary == SPE_WORDS_OF_PERF_6 ? KNOWN_TO_PERF_6 : NAMED;
	for (; events; events &= events - 1) {
		unsigned bit = __builtin_ctzll(events);
		add_word(text, names[bit] ? names[bit] : "BIT", wording);
		if (!names[bit])
			text_unsigned(text, bit, 0);
	}
	if (wording.vocabulary == SPE_WORDS_OF_PERF_7)
		add_own_events(text, unnamed, wording);
}

/* The vocabularies that have a word. */
enum {
	NEWEST = SPE_WORDS_OF_PERF_7,
	OURS = SPE_OUR_WORDS,
	LATER = NEWEST | OURS,
	ALL = SPE_WORDS_OF_PERF_6 | LATER,
};

/* A word applies if the subclass has `value` under `mask`. They are in the order printed. */
static const struct trait {
	uint8_t class, mask, value;
	char word[sizeof("CR-NON-BL-RET")];
	uint8_t vocabularies;
} traits[] = {
	{ SPE_CLASS_OTHER, 0x89, 0x08, "SVE-OTHER", ALL },
	{ SPE_CLASS_OTHER, 0x89, 0x08, "EVLEN", ALL },
	{ SPE_CLASS_OTHER, 0x8b, 0x0a, "FP", ALL },
	{ SPE_CLASS_OTHER, 0x8d, 0x0c, "PRED", ALL },
	{ SPE_CLASS_OTHER, 0xfc, 0x04, "ASE", OURS },
	{ SPE_CLASS_OTHER, 0xfa, 0x02, "FP", OURS },
	{ SPE_CLASS_OTHER, 0x89, 0x88, "SME", OURS },
	{ SPE_CLASS_OTHER, 0x89, 0x88, "SME-OTHER", NEWEST },
	{ SPE_CLASS_OTHER, 0x89, 0x88, "ETS", NEWEST },
	{ SPE_CLASS_OTHER, 0x8b, 0x8a, "FP", LATER },

	{ SPE_CLASS_MEMORY, 0x01, 0x00, "LD", ALL },
	{ SPE_CLASS_MEMORY, 0x01, 0x01, "ST", ALL },
	{ SPE_CLASS_MEMORY, 0xe6, 0x06, "AT", ALL },
	{ SPE_CLASS_MEMORY, 0xea, 0x0a, "EXCL", ALL },
	{ SPE_CLASS_MEMORY, 0xf2, 0x12, "AR", ALL },
	{ SPE_CLASS_MEMORY, 0xfe, 0x00, "GP-REG", ALL },
	{ SPE_CLASS_MEMORY, 0xfe, 0x04, "SIMD-FP", ALL },
	{ SPE_CLASS_MEMORY, 0xfe, 0x10, "UNSPEC-REG", ALL },
	{ SPE_CLASS_MEMORY, 0xfe, 0x30, "NV-SYSREG", ALL },
	{ SPE_CLASS_MEMORY, 0xfe, 0x14, "MTE-TAG", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x20, "MEMCPY", LATER },
	{ SPE_CLASS_MEMORY, 0xff, 0x24, "MEMSET", OURS },
	{ SPE_CLASS_MEMORY, 0xff, 0x25, "MEMSET", LATER },
	{ SPE_CLASS_MEMORY, 0xfa, 0x40, "GCS", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x44, "COMM", NEWEST },
	{ SPE_CLASS_MEMORY, 0x0a, 0x08, "SVE-SME-REG", NEWEST },
	{ SPE_CLASS_MEMORY, 0x0a, 0x08, "EVLEN", ALL },
	{ SPE_CLASS_MEMORY, 0x0e, 0x0c, "PRED", ALL },
	{ SPE_CLASS_MEMORY, 0x8a, 0x88, "SG", ALL },

	{ SPE_CLASS_BRANCH, 0x00, 0x00, "B", ALL },
	{ SPE_CLASS_BRANCH, 0x01, 0x01, "COND", ALL },
	{ SPE_CLASS_BRANCH, 0x02, 0x02, "IND", LATER },
	/* perf 6.1 misses that a branch is indirect if it has any of the later bits. */
	{ SPE_CLASS_BRANCH, 0xfe, 0x02, "IND", SPE_WORDS_OF_PERF_6 },
	{ SPE_CLASS_BRANCH, 0x04, 0x04, "GCS", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x08, "CR-BL", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x10, "CR-RET", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x18, "CR-NON-BL-RET", LATER },
};

/* For an operation of SPE_CLASS_OTHER that has no word of its own. */
static void add_plain_operation(struct text *text, uint8_t subclass, struct spe_wording wording)
{
	bool is_newest = wording.vocabulary == SPE_WORDS_OF_PERF_7;

	if ((subclass & (is_newest ? 0x09 : 0x89)) == 0x08 || (is_newest && subclass > 7))
		return;
	add_word(text, "OTHER", wording);
	if (is_newest && (subclass & 4))
		add_word(text, "ASE", wording);
	if (is_newest && (subclass & 2))
		add_word(text, "FP", wording);
	add_word(text, subclass & 1 ? "COND-SELECT" : "INSN-OTHER", wording);
}

/* The number of bits that follows @word, or 0. */
static unsigned size_after(const char *word, uint8_t subclass)
{
	if (!strcmp(word, "EVLEN"))
		return 32 << (subclass >> 4 & 7);
	return !strcmp(word, "ETS") ? 128 << ((subclass >> 3 & 14) | (subclass >> 2 & 1)) : 0;
}

void spe_operation_words(struct text *text, unsigned class, uint8_t subclass,
			 struct spe_wording wording)
{
	if (class == SPE_CLASS_OTHER)
		add_plain_operation(text, subclass, wording);
	for (const struct trait *trait = traits; trait < traits + COUNT_OF(traits); trait++) {
		if (trait->class != class || (subclass & trait->mask) != trait->value ||
		    !(trait->vocabularies & wording.vocabulary))
			continue;
		add_word(text, trait->word, wording);
		unsigned size = size_after(trait->word, subclass);
		if (size) {
			text_char(text, wording.separator);
			text_unsigned(text, size, 0);
		}
	}
}
