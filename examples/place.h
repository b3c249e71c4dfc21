/* Shared by the examples that print addresses. */
#ifndef EXAMPLES_PLACE_H
#define EXAMPLES_PLACE_H

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include <hindtrace.h>

/* Prints " 401136 main+0x16". */
static inline void print_place(struct hind_recording *recording, int32_t tid, uint64_t time,
			       uint64_t address)
{
	struct hind_location place;

	printf(" %" PRIx64 " ", address);
	if (hind_resolve(recording, tid, time, address, &place, 1, sizeof(place), NULL) < 1 ||
	    !place.symbol) {
		fputs("[unknown]", stdout);
		return;
	}
	/* A name may hold a terminal's control codes. */
	for (const char *at = place.symbol; *at; at++)
		putchar(iscntrl((unsigned char)*at) ? '?' : *at);
	printf("+0x%" PRIx64, place.symbol_offset);
}

#endif
