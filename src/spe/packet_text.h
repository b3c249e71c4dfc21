/* SPE packets as text, in the words and columns of perf report -D. */
#ifndef SPE_PACKET_TEXT_H
#define SPE_PACKET_TEXT_H

#include "base/text.h"
#include "perfdata/perf_changes.h"
#include "spe/packet.h"

/* Appends a line for each packet in @bytes, or for each byte that starts none, and returns how
 * many bytes it used. @offset is where they are in their stream. Unless they end it, fewer than
 * DUMP_LINE_BYTES of them are left for the caller to pass again. */
size_t spe_list_packets(struct text *text, perf_changes changes, uint32_t midr, uint64_t offset,
			const uint8_t *bytes, size_t size, bool ends_stream);

#endif
