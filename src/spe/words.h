/* The names of an operation's events and traits, as perf spells them. */
#ifndef SPE_WORDS_H
#define SPE_WORDS_H

#include "base/text.h"

struct spe_wording {
	char separator;	 /* comes before each word */
	bool everything; /* else only what perf 6.1 has a word for */
};

/* As in " RETIRED L1D-ACCESS". */
void spe_event_words(struct text *text, uint64_t events, struct spe_wording wording);
/* As in " LD GP-REG". Nothing for an unknown class. */
void spe_operation_words(struct text *text, unsigned class, uint8_t subclass,
			 struct spe_wording wording);

#endif
