#include "record/software/syscall_notes.h"

#include "pt/pause.h"
#include "record/software/syscall_numbers.h"

static void note_pair(struct pt_encoder *encoder, enum pause_note note, uint64_t high, uint32_t low)
{
	pt_encode_maintenance(encoder, pause_payload(note, high << 32 | low));
}

static bool needs_more_arguments(int64_t number)
{
	return number == X64_FUTEX || number == X64_FCNTL || number == X64_FLOCK ||
	       number == X64_EPOLL_CTL || number == X64_KILL || number == X64_TKILL ||
	       number == X64_TGKILL || number == X64_CLOSE_RANGE;
}

void syscall_note_entry(struct pt_encoder *encoder, const struct guest_syscall *call)
{
	const uint64_t *arguments = call->arguments;

	note_pair(encoder, NOTE_SYSCALL, min_u64(call->number, UINT16_MAX), arguments[0]);
	if (needs_more_arguments(call->number))
		note_pair(encoder, NOTE_ARGUMENTS, arguments[1], arguments[2]);
	if (call->number == X64_FUTEX) {
		pt_encode_maintenance(encoder, pause_payload(PAUSE_FUTEX_ADDRESS, arguments[0]));
		note_pair(encoder, PAUSE_FUTEX_OPERATION, 0, arguments[1]);
	}
}

void syscall_note_return(struct pt_encoder *encoder, const struct guest_syscall *call)
{
	bool fits = call->result == (int32_t)call->result;

	if (call->detail)
		pt_encode_maintenance(encoder, pause_payload(NOTE_DETAIL, call->detail));
	note_pair(encoder, NOTE_RESULT, call->has_blocked,
		  fits ? (uint32_t)call->result : INT32_MAX);
}
