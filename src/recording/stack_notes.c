#include "recording/stack_notes.h"

#include "pt/packet.h"
#include "pt/pause.h"

enum {
	/* Those of a PSB+, and of the start of tracing. */
	MOST_PACKETS_BEFORE = 12,
	LONGEST_NOTE = (MOST_PACKETS_BEFORE + 1 + DEEPEST_STACK_NOTE) * PT_LONGEST_PACKET,
};

static bool take_packet(struct span *in, struct pt_packet *out)
{
	uint8_t item_size = 0;
	return pt_packet_parse(in->at, in->left, &item_size, out) == PT_PARSED &&
	       span_bytes(in, out->size);
}

static bool is_note(const struct pt_packet *packet, enum pause_note kind)
{
	return packet->type == PT_MNT && pause_note_of(packet->payload) == kind;
}

/* @in starts at a PSB, and @out has room for the deepest note. False if none follows it. */
static bool read_note(struct span in, uint64_t ticks, struct stack_note *out)
{
	struct pt_packet packet = { 0 };

	for (int i = 0; !is_note(&packet, STACK_WHOLE) && !is_note(&packet, STACK_PART); i++)
		if (i > MOST_PACKETS_BEFORE || !take_packet(&in, &packet) ||
		    (i && packet.type == PT_PSB) ||
		    (packet.type == PT_TSC && packet.payload >= ticks))
			return false;

	uint64_t depth = pause_value(packet.payload);
	out->is_whole = is_note(&packet, STACK_WHOLE);
	out->returns.count = 0;
	while (out->returns.count < min_u64(depth, DEEPEST_STACK_NOTE) &&
	       take_packet(&in, &packet) && is_note(&packet, STACK_RETURN))
		out->returns.items[out->returns.count++] = pause_value(packet.payload);
	return out->returns.count == depth;
}

int stack_note_find(const struct recording *recording, const struct chunk *chunk, uint64_t ticks,
		    struct hind_error *err, struct stack_note *out)
{
	size_t own_size = chunk_size(chunk);
	size_t size = min_u64(own_size + LONGEST_NOTE, chunk->stream->size - chunk->part.start);
	AUTO_FREE uint8_t *bytes = malloc(size);

	out->returns.count = 0;
	if (!bytes || !vec_reserve(&out->returns, DEEPEST_STACK_NOTE))
		return fail_memory(err);
	TRY(stream_read(&recording->streams, chunk->stream, chunk->part.start, bytes, size, err));

	const uint8_t *psb;
	for (size_t at = 0; at < own_size && (psb = pt_find_psb(bytes + at, own_size - at));
	     at += PT_PSB_SIZE) {
		at = psb - bytes;
		if (!read_note(span_of(psb, size - at, false), ticks, out))
			continue;
		out->rest = *chunk;
		out->rest.part.start = out->rest.part.warm_up = chunk->part.start + at;
		out->rest.part.follows_on = false;
		return 1;
	}
	return 0;
}
