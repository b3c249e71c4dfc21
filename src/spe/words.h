/* The names of an operation's events and traits, as perf spells them. */
#ifndef SPE_WORDS_H
#define SPE_WORDS_H

#include "base/text.h"

enum spe_vocabulary { SPE_WORDS_OF_PERF_6 = 1, SPE_WORDS_OF_PERF_7 = 2, SPE_OUR_WORDS = 4 };

struct spe_wording {
	char separator; /* comes before each word */
	enum spe_vocabulary vocabulary;
	uint32_t midr; /* of the processor, for the events that are its own; or 0 */
};

/* As in " RETIRED L1D-ACCESS". */
void spe_event_words(struct text *text, uint64_t events, struct spe_wording wording);
/* As in " LD GP-REG". Nothing for an unknown class. */
void spe_operation_words(struct text *text, unsigned class, uint8_t subclass,
			 struct spe_wording wording);

#endif
