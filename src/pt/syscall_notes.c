#include "pt/syscall_notes.h"

#include "pt/packet.h"
#include "pt/pause.h"

#define MNT_BYTES "\x02\xc3\x88"
enum { MNT_SIZE = 11, FIRST_SHORT_TNT = 4 };

/* What looks like a note that starts an item, or NULL. Only parsing can tell whether it is one. */
static const uint8_t *find_candidate(const struct syscall_scanner *scanner, const uint8_t *at,
				     const uint8_t *end)
{
	for (; (at = memmem(at, end - at, MNT_BYTES, strlen(MNT_BYTES))) && end - at >= MNT_SIZE;
	     at++) {
		uint8_t note = at[MNT_SIZE - 1];
		if (note == NOTE_SYSCALL || note == NOTE_RECORDER_SINCE ||
		    (note == NOTE_VIRTUAL_TIME && scanner->wants_marks))
			return at;
	}
	return NULL;
}

/* The last place up to @candidate at which a packet is known to start, as one does @at. */
static const uint8_t *skip_towards(const uint8_t *at, const uint8_t *candidate)
{
	for (const uint8_t *from = at, *psb; (psb = pt_find_psb(from, candidate - from));
	     from = psb + PT_PSB_SIZE)
		at = psb;
	return at;
}

static bool add_other(system_call_list *out, int32_t number, uint64_t start, uint64_t end,
		      uint64_t real_start)
{
	return vec_push(out, (struct system_call){ .number = number,
						   .stopped = start,
						   .start = start,
						   .end = max_u64(start, end),
						   .real_start = real_start });
}

static bool end_call(struct syscall_scanner *scanner, uint64_t end, system_call_list *out)
{
	bool was_in_call = scanner->is_in_call;
	uint64_t stop_end = scanner->stop_end;

	scanner->is_in_call = false;
	scanner->stop_end = 0;
	scanner->call.end = max_u64(scanner->call.start, end);
	return (!was_in_call || vec_push(out, scanner->call)) &&
	       (!stop_end || add_other(out, RECORDER_STOP, scanner->stop_start, stop_end, 0));
}

bool syscall_scanner_end(struct syscall_scanner *scanner, bool is_cut, system_call_list *out)
{
	scanner->call.is_cut = is_cut;
	scanner->since = 0;
	return end_call(scanner, UINT64_MAX, out);
}

static void describe_call(struct syscall_scanner *scanner, enum pause_note note, uint64_t value)
{
	struct system_call *call = &scanner->call;

	if (note == NOTE_ARGUMENTS) {
		call->arguments[1] = value >> 32;
		call->arguments[2] = (uint32_t)value;
	} else if (note == NOTE_RESULT) {
		call->has_result = true;
		call->result = (int32_t)value;
		call->has_blocked = value >> 32;
	} else if (note == NOTE_DETAIL) {
		call->detail = value;
	} else if (note == NOTE_DELAY) {
		call->start = call->stopped + value;
	} else if (note == NOTE_REAL_TIME) {
		call->real_start = value;
	} else if (note == PAUSE_FUTEX_ADDRESS) {
		call->address = value;
	} else if (note == PAUSE_TRANSLATING || note == PAUSE_RING_FULL) {
		scanner->recorder_ticks += value;
	}
}

/* @high_bits are those of the clock that packets leave out. */
static bool take_note(struct syscall_scanner *scanner, uint64_t payload, uint64_t high_bits,
		      system_call_list *out)
{
	enum pause_note note = pause_note_of(payload);
	uint64_t value = pause_value(payload), since = scanner->since;

	scanner->since = 0;
	if (note == NOTE_SYSCALL) {
		if (!end_call(scanner, scanner->tsc, out))
			return false;
		scanner->is_in_call = true;
		scanner->recorder_ticks = 0;
		scanner->call = (struct system_call){ .stopped = scanner->tsc,
						      .start = scanner->tsc,
						      .number = (uint16_t)(value >> 32),
						      .arguments = { (uint32_t)value } };
	} else if (note == NOTE_RECORDER_SINCE ||
		   (note == NOTE_VIRTUAL_TIME && scanner->wants_marks)) {
		scanner->since = high_bits | value;
	} else if (note == NOTE_RECORDER_UNTIL && since) {
		scanner->stop_start = since;
		scanner->stop_end = high_bits | value;
		return scanner->is_in_call || end_call(scanner, 0, out);
	} else if (note == NOTE_REAL_TIME && since) {
		return add_other(out, CLOCK_MARK, since, since, value);
	} else if (scanner->is_in_call) {
		describe_call(scanner, note, value);
	}
	return true;
}

static bool take_packet(struct syscall_scanner *scanner, const struct pt_packet *packet,
			uint64_t high_bits, system_call_list *out)
{
	if (packet->type == PT_TSC)
		scanner->tsc = high_bits | packet->payload;
	else if (packet->type == PT_MNT)
		return take_note(scanner, packet->payload, high_bits, out);
	else if (packet->type == PT_TIP_PGE && scanner->is_in_call)
		return end_call(scanner,
				scanner->tsc - min_u64(scanner->tsc, scanner->recorder_ticks), out);
	return true;
}

bool syscall_scanner_read(struct syscall_scanner *scanner, const uint8_t *bytes, size_t size,
			  uint64_t tsc, system_call_list *out)
{
	const uint8_t *at = bytes, *end = bytes + size, *candidate = NULL;
	uint8_t item_size = 0;

	while (at < end) {
		if (!scanner->is_in_call && !scanner->since && (!candidate || at > candidate)) {
			if (!(candidate = find_candidate(scanner, at, end)))
				break;
			at = skip_towards(at, candidate);
		}
		while (end - at > 1 && *at >= FIRST_SHORT_TNT && !(*at & 1))
			at++;

		struct pt_packet packet;
		if (pt_packet_parse(at, end - at, &item_size, &packet) == PT_PARSED) {
			at += packet.size;
			if (!take_packet(scanner, &packet, tsc - pause_value(tsc), out))
				return false;
			continue;
		}
		if (!syscall_scanner_end(scanner, true, out))
			return false;
		const uint8_t *psb = pt_find_psb(at + 1, end - at - 1);
		at = psb ? psb : end;
	}
	return true;
}
