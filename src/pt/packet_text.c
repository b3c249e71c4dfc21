#include "pt/packet_text.h"

#include <inttypes.h>

#include "base/hexdump.h"
#include "pt/pause.h"

enum { FOLDED_SIZE = 8 };

static const char *const names[] = {
	[PT_PAD] = "PAD",
	[PT_TNT] = "TNT",
	[PT_TIP] = "TIP",
	[PT_TIP_PGE] = "TIP.PGE",
	[PT_TIP_PGD] = "TIP.PGD",
	[PT_FUP] = "FUP",
	[PT_PSB] = "PSB",
	[PT_PSBEND] = "PSBEND",
	[PT_TSC] = "TSC",
	[PT_TMA] = "TMA",
	[PT_MTC] = "MTC",
	[PT_CYC] = "CYC",
	[PT_CBR] = "CBR",
	[PT_MODE_EXEC] = "MODE.Exec",
	[PT_MODE_TSX] = "MODE.TSX",
	[PT_PIP] = "PIP",
	[PT_VMCS] = "VMCS",
	[PT_OVF] = "OVF",
	[PT_TRACESTOP] = "TraceSTOP",
	[PT_MNT] = "MNT",
	[PT_PTWRITE] = "PTWRITE",
	[PT_EXSTOP] = "EXSTOP",
	[PT_MWAIT] = "MWAIT",
	[PT_PWRE] = "PWRE",
	[PT_PWRX] = "PWRX",
	[PT_BBP] = "BBP",
	[PT_BIP] = "BIP",
	[PT_BEP] = "BEP",
	[PT_CFE] = "CFE",
	[PT_EVD] = "EVD",
	[PT_TRIG] = "TRIG",
};

static void add_hex(struct text *text, const char *label, uint64_t value)
{
	text_string(text, label);
	text_string(text, " 0x");
	text_hex(text, value, 0);
}

static unsigned bits(uint64_t value, int lowest, int count)
{
	return value >> lowest & ((1u << count) - 1);
}

static void describe_outcomes(struct text *text, const struct pt_packet *packet)
{
	text_char(text, ' ');
	for (int i = (int)packet->extra; i--;)
		text_char(text, bits(packet->payload, i, 1) ? 'T' : 'N');
	text_string(text, " (");
	text_unsigned(text, packet->extra, 0);
	text_char(text, ')');
}

static void describe_power(struct text *text, const struct pt_packet *packet)
{
	uint64_t payload = packet->payload;

	add_hex(text, "", payload);
	if (packet->type == PT_MWAIT)
		text_printf(text, " Hints 0x%x Extensions 0x%x", bits(payload, 0, 8),
			    bits(payload, 32, 2));
	else if (packet->type == PT_PWRE)
		text_printf(text, " HW:%u CState:%u Sub-CState:%u", bits(payload, 7, 1),
			    bits(payload, 12, 4), bits(payload, 8, 4));
	else
		text_printf(text, " Last CState:%u Deepest CState:%u Wake Reason 0x%x",
			    bits(payload, 4, 4), bits(payload, 0, 4), bits(payload, 8, 4));
}

static void describe_trigger(struct text *text, const struct pt_packet *packet)
{
	text_printf(text, " IP:%d Multiple:%d Vector 0x%x", packet->fup_follows,
		    !!(packet->extra & PT_TRIG_MULTIPLE), bits(packet->payload, 0, 8));
	if (packet->extra & PT_TRIG_HAS_COUNT)
		add_hex(text, " Count", packet->payload >> 8);
}

void pt_packet_describe(struct text *text, const struct pt_packet *packet)
{
	uint64_t payload = packet->payload;

	text_string(text, names[packet->type]);
	switch ((enum pt_packet_type)packet->type) {
	case PT_PAD:
	case PT_PSB:
	case PT_PSBEND:
	case PT_OVF:
	case PT_TRACESTOP:
		break;
	case PT_TNT:
		describe_outcomes(text, packet);
		break;
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		if (packet->extra == PT_IP_SUPPRESSED)
			text_string(text, " no ip");
		else
			add_hex(text, "", payload);
		break;
	case PT_TSC:
	case PT_MTC:
	case PT_CYC:
	case PT_CBR:
	case PT_VMCS:
	case PT_MNT:
		add_hex(text, "", payload);
		break;
	case PT_TMA:
		add_hex(text, " CTC", payload);
		add_hex(text, " FC", packet->extra);
		break;
	case PT_MODE_EXEC:
		text_string(text, payload & PT_EXEC_INTERRUPTS_ON ? " IF:1" : " IF:0");
		text_string(text, payload & PT_EXEC_LONG ? " 64"
				  : payload & PT_EXEC_32 ? " 32"
							 : " 16");
		break;
	case PT_MODE_TSX:
		text_string(text, payload & PT_TSX_ABORT ? " TXAbort:1" : " TXAbort:0");
		text_string(text, payload & PT_TSX_IN ? " InTX:1" : " InTX:0");
		break;
	case PT_PIP:
		add_hex(text, "", payload >> 1);
		text_string(text, payload & 1 ? " (NR=1)" : " (NR=0)");
		break;
	case PT_PTWRITE:
		add_hex(text, "", payload);
		/* fall through */
	case PT_EXSTOP:
	case PT_BEP:
		text_string(text, packet->fup_follows ? " IP:1" : " IP:0");
		break;
	case PT_MWAIT:
	case PT_PWRE:
	case PT_PWRX:
		describe_power(text, packet);
		break;
	case PT_BBP:
		text_printf(text, " SZ %u-byte Type 0x%" PRIx64, packet->extra, payload);
		break;
	case PT_BIP:
		text_printf(text, " ID 0x%02x Value 0x%" PRIx64, packet->extra, payload);
		break;
	case PT_CFE:
		text_printf(text, " IP:%d Type 0x%02x Vector 0x%" PRIx64, packet->fup_follows,
			    packet->extra, payload);
		break;
	case PT_EVD:
		text_printf(text, " Type 0x%02x Payload 0x%" PRIx64, packet->extra, payload);
		break;
	case PT_TRIG:
		describe_trigger(text, packet);
		break;
	}
}

static void explain_note(struct text *text, uint64_t payload)
{
	static const char *const causes[] = { [PAUSE_TRANSLATING] = "translating",
					      [PAUSE_RING_FULL] = "ring full",
					      [PAUSE_OFF_CPU] = "off CPU" };
	static const char *const values[] = { [PAUSE_FUTEX_ADDRESS] = "futex address",
					      [PAUSE_FUTEX_OPERATION] = "futex operation",
					      [SWITCH_SOURCE] = "stack pointer loaded from",
					      [SWITCH_BEFORE] = "stack pointer was",
					      [SWITCH_AFTER] = "stack pointer is",
					      [STACK_WHOLE] = "open calls",
					      [STACK_PART] = "open calls that were seen",
					      [STACK_RETURN] = "return address",
					      [NOTE_SYSCALL] = "system call and first argument",
					      [NOTE_ARGUMENTS] = "second and third argument",
					      [NOTE_DELAY] = "ticks before the call",
					      [NOTE_DETAIL] = "detail",
					      [NOTE_RESULT] = "result",
					      [NOTE_RECORDER_SINCE] = "recorder since",
					      [NOTE_RECORDER_UNTIL] = "recorder until",
					      [NOTE_VIRTUAL_TIME] = "virtual time",
					      [NOTE_REAL_TIME] = "real time" };
	enum pause_note note = pause_note_of(payload);
	uint64_t value = pause_value(payload);

	if (note < COUNT_OF(causes) && causes[note])
		text_printf(text, " (%s for %" PRIu64 " ticks)", causes[note], value);
	else if (note < COUNT_OF(values) && values[note])
		text_printf(text, " (%s 0x%" PRIx64 ")", values[note], value);
	else
		text_string(text, " (unknown note)");
}

size_t pt_list_packets(struct text *text, struct pt_listing *listing, const uint8_t *bytes,
		       size_t size, bool ends_stream)
{
	size_t needed = ends_stream ? 1 : PT_LONGEST_PACKET;
	size_t at = 0;

	while (size - at >= needed) {
		struct pt_packet packet;
		bool valid = pt_packet_parse(bytes + at, size - at, &listing->item_size, &packet) ==
			     PT_PARSED;
		size_t shown = valid ? packet.size : 1;
		/* perf shows padding as part of the packet before it. */
		while (valid && shown < FOLDED_SIZE && shown < size - at && !bytes[at + shown])
			shown++;

		text_dump_columns(text, listing->offset + at, bytes + at, shown);
		if (valid)
			pt_packet_describe(text, &packet);
		else
			text_string(text, "Bad packet!");
		if (valid && packet.type == PT_MNT && listing->has_notes)
			explain_note(text, packet.payload);
		text_char(text, '\n');
		at += shown;
	}
	listing->offset += at;
	return at;
}
