#include "emulate/plugin/signals.h"

#include <stdio.h>

#include "base/table.h"
#include "emulate/plugin/blame.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/report.h"
#include "emulate/plugin/siginfo.h"
#include "perfdata/deaths.h"

/* x86-64 Linux's layouts, whatever the host's are. */
struct guest_action {
	uint64_t handler, flags, restorer;
};

struct guest_frame {
	uint64_t restorer;
	uint64_t flags, link, stack[3];
	uint64_t r8_to_r15[8], rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip;
};

enum { AS_HANDLER, AS_RESTORER };
enum { MOST_STACKED_FRAMES = 64, DEEPEST_HANDLER = 64 << 10 };
/* The return address, the context and the siginfo. The floating-point state is found by
 * a pointer. */
enum { FRAME_SIZE = 8 + 304 + 128, STACK_ALIGNMENT = 16 };

static struct table signal_code; /* by address and role */

static void note_address(uint64_t address, int role)
{
	struct table_entry *entry = table_insert(&signal_code, address, role);
	if (entry)
		entry->number = 1;
	else
		report_give_up();
}

void signals_note_action(uint64_t action)
{
	struct guest_action copy;
	if (!action || !guest_read(action, &copy, sizeof(copy)))
		return;
	report_lock();
	note_address(copy.handler, AS_HANDLER);
	note_address(copy.restorer, AS_RESTORER);
	report_unlock();
}

bool signals_is_handler(uint64_t address)
{
	return table_number(&signal_code, address, AS_HANDLER);
}

/* A handler starts with its context in rdx, just above the address that it returns to. */
static bool read_frame(uint64_t rsp, uint64_t rdx, struct guest_frame *frame)
{
	struct guest_frame copy;
	if (rdx != rsp + sizeof(uint64_t) || !guest_read(rsp, &copy, sizeof(copy)) ||
	    !table_number(&signal_code, copy.restorer, AS_RESTORER))
		return false;
	*frame = copy;
	return true;
}

static enum thread_event_type event_of(uint64_t number)
{
	return signal_can_be_fault((int)number) ? THREAD_FAULT : THREAD_SIGNAL;
}

/* A function starts 8 bytes below a multiple of 16, as a call leaves it. QEMU 7.2 starts a handler
 * on one, so that the first aligned access to the stack crashes. The whole frame has to move, as
 * sigreturn and unwinders find the context from the stack pointer. */
static void align_frame(struct guest_registers *registers)
{
	const uint64_t shift = sizeof(uint64_t);
	if (registers->rsp % STACK_ALIGNMENT ||
	    !guest_write(registers->rsp - shift, &shift, sizeof(shift)))
		return;
	memmove((void *)guest_bytes(registers->rsp - shift), guest_bytes(registers->rsp),
		FRAME_SIZE);
	registers->rsp -= shift;
	registers->rsi -= shift;
	registers->rdx -= shift;
}

/* Whether the thread is in a handler that align_frame() did not get to see. */
static bool is_under_misaligned_frame(uint64_t rsp)
{
	struct guest_frame frame;
	bool found = false;
	report_lock();
	for (uint64_t at = align_up(rsp, STACK_ALIGNMENT); !found && at - rsp < DEEPEST_HANDLER;
	     at += STACK_ALIGNMENT)
		found = read_frame(at, at + sizeof(uint64_t), &frame) && frame.restorer &&
			frame.rsp > at && frame.flags < STACK_ALIGNMENT && !frame.link;
	report_unlock();
	return found;
}

static void report_delivery(struct guest_registers *registers)
{
	struct guest_frame frame;
	uint64_t number = registers->rdi;
	report_lock();
	bool delivered = read_frame(registers->rsp, registers->rdx, &frame);
	if (delivered)
		align_frame(registers);
	/* Signals that arrive together interrupt each other's handlers before these start. */
	for (int i = 0; delivered && i < MOST_STACKED_FRAMES && signals_is_handler(frame.rip);
	     i++) {
		uint64_t earlier_number = frame.rdi;
		if (!read_frame(frame.rsp, frame.rdx, &frame))
			break;
		number = earlier_number;
	}
	report_unlock();
	if (!delivered)
		return;
	if (number == SIGILL)
		blame_illegal_instruction(frame.rip, false);
	siginfo_report(number, frame.rip);
	report_event(event_of(number), frame.rip, registers->rsp);
}

void signals_report_handler_end(void)
{
	const struct guest_registers *registers = guest_registers();
	uint64_t address = registers ? registers->rsp - sizeof(uint64_t) : 0, top_word;
	struct guest_frame frame;
	if (address && guest_read(address, &frame, sizeof(frame)))
		report_event(THREAD_HANDLER_END, address,
			     guest_read(frame.rsp, &top_word, sizeof(top_word)) ? top_word : 0);
}

void signals_report_handler(unsigned cpu, void *number)
{
	struct guest_registers *registers = guest_registers();
	if (registers)
		report_delivery(registers);
	report_block(cpu, number);
}

/* @number is that of the signal, or 0 if it is not known. */
static void report_death(uint64_t number)
{
	const struct guest_registers *registers = guest_registers();
	if (registers) {
		siginfo_report(number, registers->rip);
		report_event(event_of(number), registers->rip, 0);
		if (number == SIGILL)
			blame_illegal_instruction(registers->rip, true);
		if (number == SIGSEGV && is_under_misaligned_frame(registers->rsp))
			report_blame(
				"died of SIGSEGV in a signal handler, to which QEMU 7.2 gave a "
				"misaligned stack");
	}
	report_urgently();
}

/* All that QEMU 7.2 does before it dies of a signal that dumps core is print a line. That line is
 * our cue, and is not the program's output, so it goes no further. */
static ssize_t filter_qemu_message(void *unused, const char *text, size_t size)
{
	static const char cue[] = "qemu: uncaught target signal ";
	(void)unused;
	if (size > sizeof(cue) && !memcmp(text, cue, sizeof(cue) - 1)) {
		char digits[] = { text[sizeof(cue) - 1], text[sizeof(cue)], 0 };
		report_death(strtoul(digits, NULL, 10));
		return size;
	}
	ssize_t written = write(STDERR_FILENO, text, size);
	return written < 0 ? 0 : written;
}

void signals_on_exit(void)
{
	report_death(0);
}

void signals_install(void)
{
	FILE *filter =
		fopencookie(NULL, "w", (cookie_io_functions_t){ .write = filter_qemu_message });
	if (filter && !setvbuf(filter, NULL, _IOLBF, BUFSIZ))
		stderr = filter;
}
