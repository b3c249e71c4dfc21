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
	{ SPE_CLASS_OTHER, 0x8b, 0x0a, "FP" },
	{ SPE_CLASS_OTHER, 0x8d, 0x0c, "PRED" },
	{ SPE_CLASS_OTHER, 0xfc, 0x04, "ASE", LATER },
	{ SPE_CLASS_OTHER, 0xfa, 0x02, "FP", LATER },
	{ SPE_CLASS_OTHER, 0x89, 0x88, "SME", LATER },
	{ SPE_CLASS_OTHER, 0x8b, 0x8a, "FP", LATER },

	{ SPE_CLASS_MEMORY, 0x01, 0x00, "LD" },
	{ SPE_CLASS_MEMORY, 0x01, 0x01, "ST" },
	{ SPE_CLASS_MEMORY, 0xe6, 0x06, "AT" },
	{ SPE_CLASS_MEMORY, 0xea, 0x0a, "EXCL" },
	{ SPE_CLASS_MEMORY, 0xf2, 0x12, "AR" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x00, "GP-REG" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x04, "SIMD-FP" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x10, "UNSPEC-REG" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x30, "NV-SYSREG" },
	{ SPE_CLASS_MEMORY, 0xfe, 0x14, "MTE-TAG", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x20, "MEMCPY", LATER },
	{ SPE_CLASS_MEMORY, 0xfe, 0x24, "MEMSET", LATER },
	{ SPE_CLASS_MEMORY, 0xfa, 0x40, "GCS", LATER },
	{ SPE_CLASS_MEMORY, 0x0a, 0x08, "EVLEN", VECTOR_LENGTH },
	{ SPE_CLASS_MEMORY, 0x0e, 0x0c, "PRED" },
	{ SPE_CLASS_MEMORY, 0x8a, 0x88, "SG" },

	{ SPE_CLASS_BRANCH, 0x00, 0x00, "B" },
	{ SPE_CLASS_BRANCH, 0x01, 0x01, "COND" },
	{ SPE_CLASS_BRANCH, 0x02, 0x02, "IND" },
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
