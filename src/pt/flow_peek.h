/* Reading the packets ahead of a flow without acting on them. */
#ifndef PT_FLOW_PEEK_H
#define PT_FLOW_PEEK_H

#include "pt/flow_state.h"

struct peek {
	const uint8_t *at;
	size_t left;
	uint8_t item_size;
	struct pt_packet packet;
};

static inline struct peek start_peek(const struct pt_flow *flow)
{
	return (struct peek){ .at = flow_ahead(flow),
			      .left = flow_ahead_size(flow),
			      .item_size = flow->item_size };
}

static inline bool peek_next(struct peek *peek)
{
	if (pt_packet_parse(peek->at, peek->left, &peek->item_size, &peek->packet) != PT_PARSED)
		return false;
	peek->at += peek->packet.size;
	peek->left -= peek->packet.size;
	return true;
}

/* Packets that say how things stand, and are tied to no instruction. */
static inline bool is_status(uint8_t type)
{
	switch (type) {
	case PT_PAD:
	case PT_TSC:
	case PT_TMA:
	case PT_MTC:
	case PT_CYC:
	case PT_CBR:
	case PT_MODE_EXEC:
	case PT_MODE_TSX:
	case PT_PIP:
	case PT_VMCS:
	case PT_MNT:
		return true;
	default:
		return false;
	}
}

/* The next packet that is not a status packet. A PAD if there is none. */
static inline struct pt_packet peek_on_past_status(struct peek *peek)
{
	while (peek_next(peek))
		if (!is_status(peek->packet.type))
			return peek->packet;
	return (struct pt_packet){ .type = PT_PAD };
}

static inline struct pt_packet peek_past_status(const struct pt_flow *flow)
{
	struct peek peek = start_peek(flow);
	return peek_on_past_status(&peek);
}

#endif
