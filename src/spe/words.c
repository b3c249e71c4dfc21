#include "spe/words.h"

#include "spe/packet.h"

static void add_word(struct text *text, const char *word, struct spe_wording wording)
{
	text_char(text, wording.separator);
	text_string(text, word);
}

void spe_event_words(struct text *text, uint64_t events, struct spe_wording wording)
{
	enum { KNOWN_TO_PERF = 0x60fff };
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

	if (!wording.everything)
		events &= KNOWN_TO_PERF;
	for (; events; events &= events - 1) {
		unsigned bit = __builtin_ctzll(events);
		add_word(text, names[bit] ? names[bit] : "BIT", wording);
		if (!names[bit])
			text_unsigned(text, bit, 0);
	}
}

enum trait_kind {
	PLAIN,
	VECTOR_LENGTH, /* the word is followed by the length that bits 6:4 give */
	LATER,	       /* perf 6.1 does not show it */
};

/* A word applies if the subclass has `value` under `mask`. They are in the order printed. */
static const struct trait {
	uint8_t class, mask, value;
	char word[sizeof("CR-NON-BL-RET")];
	enum trait_kind kind;
} traits[] = {
	{ SPE_CLASS_OTHER, 0x89, 0x08, "EVLEN", VECTOR_LENGTH },
	{ .class = SPE_CLASS_OTHER, .mask = 0x8b, .value = 0x0a, .word = "FP" },
	{ .class = SPE_CLASS_OTHER, .mask = 0x8d, .value = 0x0c, .word = "PRED" },
	{ SPE_CLASS_OTHER, 0xfc, 0x04, "ASE", LATER },
	{ SPE_CLASS_OTHER, 0xfa, 0x02, "FP", LATER },
	{ SPE_CLASS_OTHER, 0x89, 0x88, "SME", LATER },
	{ SPE_CLASS_OTHER, 0x8b, 0x8a, "FP", LATER },

	{ .class = SPE_CLASS_MEMORY, .mask = 0x01, .value = 0x00, .word = "LD" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0x01, .value = 0x01, .word = "ST" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xe6, .value = 0x06, .word = "AT" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xea, .value = 0x0a, .word = "EXCL" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xf2, .value = 0x12, .word = "AR" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xfe, .value = 0x00, .word = "GP-REG" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xfe, .value = 0x04, .word = "SIMD-FP" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xfe, .value = 0x10, .word = "UNSPEC-REG" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0xfe, .value = 0x30, .word = "NV-SYSREG" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x14, "MTE-TAG", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x20, "MEMCPY", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x24, "MEMSET", LATER },
	{ SPE_CLASS_MEMORY, 0xfa, 0x40, "GCS", LATER },
	{ SPE_CLASS_MEMORY, 0x0a, 0x08, "EVLEN", VECTOR_LENGTH },
	{ .class = SPE_CLASS_MEMORY, .mask = 0x0e, .value = 0x0c, .word = "PRED" },
	{ .class = SPE_CLASS_MEMORY, .mask = 0x8a, .value = 0x88, .word = "SG" },

	{ .class = SPE_CLASS_BRANCH, .mask = 0x00, .value = 0x00, .word = "B" },
	{ .class = SPE_CLASS_BRANCH, .mask = 0x01, .value = 0x01, .word = "COND" },
	{ .class = SPE_CLASS_BRANCH, .mask = 0x02, .value = 0x02, .word = "IND" },
	{ SPE_CLASS_BRANCH, 0x04, 0x04, "GCS", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x08, "CR-BL", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x10, "CR-RET", LATER },
	{ SPE_CLASS_BRANCH, 0x18, 0x18, "CR-NON-BL-RET", LATER },
};

void spe_operation_words(struct text *text, unsigned class, uint8_t subclass,
			 struct spe_wording wording)
{
	if (class == SPE_CLASS_OTHER && (subclass & 0x89) == 0x08) {
		add_word(text, "SVE-OTHER", wording);
	} else if (class == SPE_CLASS_OTHER) {
		add_word(text, "OTHER", wording);
		add_word(text, subclass & 1 ? "COND-SELECT" : "INSN-OTHER", wording);
	}
	/* perf 6.1 misses that a branch is indirect if it has any of the later bits. */
	if (class == SPE_CLASS_BRANCH && subclass > 3 && !wording.everything)
		subclass &= 1;

	for (const struct trait *trait = traits; trait < traits + COUNT_OF(traits); trait++) {
		if (trait->class != class || (subclass & trait->mask) != trait->value ||
		    (trait->kind == LATER && !wording.everything))
			continue;
		add_word(text, trait->word, wording);
		if (trait->kind == VECTOR_LENGTH) {
			text_char(text, wording.separator);
			text_unsigned(text, 32 << (subclass >> 4 & 7), 0);
		}
	}
}
