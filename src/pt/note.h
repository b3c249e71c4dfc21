/* The content of a TRAIL_NOTE is the packet that it stands for. A PSB's payload is the address in
 * its FUP, and a PT_TIP only says that `ip` was reached. */
#ifndef PT_NOTE_H
#define PT_NOTE_H

#include "flow/trail.h"
#include "pt/packet.h"

_Static_assert(sizeof(struct pt_packet) == sizeof((struct trail_event){ 0 }.note.content),
	       "a note holds a packet");

static inline struct pt_packet pt_note(const struct trail_event *event)
{
	struct pt_packet packet;
	memcpy(&packet, event->note.content, sizeof(packet));
	return packet;
}

static inline void pt_set_note(struct trail_event *event, struct pt_packet packet)
{
	memcpy(event->note.content, &packet, sizeof(packet));
}

#endif
