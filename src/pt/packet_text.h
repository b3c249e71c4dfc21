/* PT packets as text, in the words and columns of perf report -D. */
#ifndef PT_PACKET_TEXT_H
#define PT_PACKET_TEXT_H

#include "base/text.h"
#include "pt/packet.h"

/* Such as "TNT NNT (3)". */
void pt_packet_describe(struct text *text, const struct pt_packet *packet);

/* How far the listing of a stream has come. All zero is its start. */
struct pt_listing {
	uint64_t offset;
	uint8_t item_size;
	bool has_notes; /* the caller sets it to have MNT packets explained */
};

/* Appends a line for each packet in @bytes, or for each byte that starts none, and returns how
 * many bytes it used. Unless they end the stream, it leaves fewer than PT_LONGEST_PACKET of them
 * for the caller to pass again. */
size_t pt_list_packets(struct text *text, struct pt_listing *listing, const uint8_t *bytes,
		       size_t size, bool ends_stream);

#endif
