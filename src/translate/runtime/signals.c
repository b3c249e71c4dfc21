#include "translate/runtime/signals.h"

#include <ucontext.h>

#include "translate/runtime/actions.h"
#include "translate/runtime/alignment.h"
#include "translate/runtime/gates.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/point.h"
#include "translate/runtime/regions.h"

/* The kernel's ucontext, which is shorter than the C library's. */
struct signal_context {
	uint64_t flags, link;
	stack_t stack;
	uint64_t registers[NGREG];
	uint8_t *vector_state;
	uint64_t reserved[8];
	uint64_t mask;
};

struct signal_frame {
	uint64_t return_address;
	struct signal_context context;
	siginfo_t info;
};

enum { RED_ZONE = 128 };
enum { DIRECTION_FLAG = 0x400, RESUME_FLAG = 0x10000, NO_FLAGS = 0x202 };

static const uint8_t places_in_context[REGISTER_COUNT] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

static struct machine_state state_in(const struct signal_context *context)
{
	struct machine_state state = { .ip = context->registers[REG_RIP],
				       .flags = context->registers[REG_EFL] };
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		state.registers[i] = context->registers[places_in_context[i]];
	return state;
}

static void load_context(struct runtime_thread *thread, const struct signal_context *context)
{
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		thread->registers[i] = context->registers[places_in_context[i]];
	thread->ip = context->registers[REG_RIP];
	thread->flags = context->registers[REG_EFL];
}

static void store_context(const struct runtime_thread *thread, struct signal_context *context)
{
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		context->registers[places_in_context[i]] = thread->registers[i];
	context->registers[REG_RIP] = thread->ip;
	context->registers[REG_EFL] = thread->flags;
}

/* Has the kernel restore the mask and the vector registers of @context, and goes to resume(). */
static _Noreturn void resume_through(struct runtime_thread *thread, struct signal_context *context)
{
	context->registers[REG_RIP] = address_of(resume_afresh);
	context->registers[REG_RSP] = address_of(thread);
	context->registers[REG_EFL] = NO_FLAGS;
	context->stack = own_signal_stack(thread);
	thread->destination = 0;
	thread->signal_frame = NULL;
	return_from_signal(context);
}

/* Catching */

static bool is_within(uint64_t ip, const uint8_t *begin, const uint8_t *end)
{
	return address_of(begin) <= ip && ip < address_of(end);
}

static bool is_fault(const siginfo_t *info)
{
	return is_fault_signal(info->si_signo) && info->si_code > 0;
}

/* Makes the general protection fault of raise_fault() into the one that it stands in for. */
static void describe_fetch_fault(const struct runtime_thread *thread, struct signal_frame *frame)
{
	enum { PAGE_FAULT = 14, IS_PRESENT = 1, USER_FETCH = 0x14 };
	if (thread->fault.code == SI_KERNEL)
		return;
	bool is_present = thread->fault.code == SEGV_ACCERR || (int64_t)thread->fault.address < 0;
	frame->info.si_code = thread->fault.code;
	frame->info.si_addr = pointer_to(thread->fault.address);
	frame->context.registers[REG_TRAPNO] = PAGE_FAULT;
	frame->context.registers[REG_ERR] = USER_FETCH | is_present * IS_PRESENT;
	frame->context.registers[REG_CR2] = thread->fault.address;
}

/* Memory that held generated code went away by a call that we do not watch. The fault is not the
 * program's until the recorder has said what is there now. */
static _Noreturn void forget_vanished_code(struct runtime_thread *thread,
					   struct signal_frame *frame)
{
	thread->is_in_cache = false;
	pause_tracing(thread);
	lock_process(thread);
	if (!thread->process->has_left)
		forget_regions(thread, page_of(address_of(frame->info.si_addr)), CODE_PAGE_SIZE,
			       true);
	unlock_process(thread);
	resume_through(thread, &frame->context);
}

/* Of the program's memory, the runtime touches unprobed only the code that is to run, and the
 * return address of a trigger. Natively it will fault there too, or not. A fault anywhere else
 * comes from damage to the runtime's own tables. */
static _Noreturn void leave_after_fault(struct runtime_thread *thread, struct signal_frame *frame)
{
	uint64_t address = address_of(frame->info.si_addr);
	bool is_programs = address - page_of(thread->ip) < 2 * CODE_PAGE_SIZE ||
			   address - thread->registers[RSP] < sizeof(uint64_t);
	unlock_process(thread);
	thread->reason = is_programs ? LEAVE_UNREADABLE_CODE : LEAVE_OVERWRITTEN;
	resume_through(thread, &frame->context);
}

/* Where the runtime's code, or a stub, has to go on so that it comes to resume(). */
static uint64_t way_to_resume(const struct machine_state *state)
{
	uint64_t ip = state->ip;
	if (is_within(ip, entering_begin, entering_end) ||
	    is_within(ip, raising_begin, raising_end))
		return address_of(resume_afresh);
	if (is_within(ip, stamp_return_begin, stamp_return_end))
		return address_of(stamp_to_runtime);
	if (!is_within(ip, syscall_begin, syscall_end))
		return ip;
	bool was_made = ip == address_of(syscall_instruction) &&
			state->registers[RCX] == address_of(syscall_end);
	return address_of(was_made ? syscall_to_restart : syscall_not_made);
}

static void catch_in_fragment(struct runtime_thread *thread, struct signal_frame *frame,
			      struct machine_state *state)
{
	enum point_kind kind = recover_state(thread, state);
	if (kind == POINT_FLAGS_LOST)
		return;
	if (kind == POINT_READING_CODE && is_fault(&frame->info))
		forget_vanished_code(thread, frame);
	end_tracing(thread, kind == POINT_TRAPPED ? EVENT_TRAP : EVENT_SIGNAL);
	if (is_fault(&frame->info) && address_of(frame->info.si_addr) == state->ip)
		frame->info.si_addr = pointer_to(thread->ip);
	state->ip = address_of(resume_afresh);
}

/* Natively the program will get this fault again, if it is its own. */
static _Noreturn void catch_misalignment(struct runtime_thread *thread, struct signal_frame *frame,
					 struct machine_state *state)
{
	if (step_past_misalignment(thread, state)) {
		frame->context.registers[REG_RIP] = state->ip;
		frame->context.registers[REG_EFL] = state->flags;
		return_from_signal(&frame->context);
	}
	recover_state(thread, state);
	thread->reason = LEAVE_SINGLE_STEP;
	resume_through(thread, &frame->context);
}

void catch_signal(struct runtime_thread *thread, struct signal_frame *frame)
{
	struct machine_state state = state_in(&frame->context);
	if (frame->info.si_signo == SIGBUS && frame->info.si_code == BUS_ADRALN &&
	    state.flags & ALIGNMENT_CHECK)
		catch_misalignment(thread, frame, &state);
	if (is_fragment_address(thread->process, state.ip)) {
		catch_in_fragment(thread, frame, &state);
	} else if (state.ip - address_of(runtime_base) >= SIZE_ABOVE_BASE) {
		/* It has outlived the signal for which die_of_signal() let it go. */
		load_context(thread, &frame->context);
		state.ip = address_of(resume_afresh);
	} else {
		if (is_fault(&frame->info) && state.ip == address_of(raising_instruction)) {
			describe_fetch_fault(thread, frame);
			thread->flags |= RESUME_FLAG;
		} else if (is_fault(&frame->info) && thread->holds_lock) {
			leave_after_fault(thread, frame);
		}
		state.ip = way_to_resume(&state);
	}
	thread->caught_action = take_action(thread->actions, frame->info.si_signo);
	thread->signal_frame = frame;
	jump_with_state(state.registers, state.ip, state.flags);
}

bool hold_signals(struct runtime_thread *thread, uint64_t *mask)
{
	*mask = block_signals();
	return !thread->signal_frame;
}

/* Delivering */

static void send_again(const struct runtime_thread *thread, const siginfo_t *info)
{
	SYSCALL(rt_tgsigqueueinfo, thread->pid, thread->tid, info->si_signo, address_of(info));
}

static void log_signal(struct runtime_thread *thread, enum log_event_type type,
		       const struct signal_frame *frame)
{
	uint64_t data[] = { frame->info.si_code, address_of(frame->info.si_addr),
			    address_of(frame) };
	log_aside(thread, type, frame->info.si_signo, data, COUNT_OF(data));
}

/* The kernel kills the thread as it returns to the program's own state, so a core dump has that. */
static _Noreturn void die_of_signal(struct runtime_thread *thread, struct signal_frame *frame)
{
	int signal = frame->info.si_signo;
	struct signal_action default_action = { .handler = DEFAULT_ACTION };
	log_signal(thread, EVENT_FATAL_SIGNAL, frame);
	publish_log(thread);
	SYSCALL(rt_sigaction, signal, address_of(&default_action), 0, sizeof(uint64_t));
	send_again(thread, &frame->info);
	frame->context.mask &= ~signal_bit(signal);
	thread->signal_frame = NULL;
	return_from_signal(&frame->context);
}

/* The kernel drops a signal that is sent to the first process of a PID namespace and has no
 * handler. Those that it raises itself for an instruction or a seccomp filter still kill. */
static bool is_spared(const struct runtime_thread *thread, const siginfo_t *info)
{
	return thread->pid == 1 && !is_fault(info) &&
	       !(info->si_signo == SIGSYS && info->si_code > 0);
}

/* As the kernel does with a system call that the signal found under way. */
static void interrupt_attached_syscall(struct runtime_thread *thread)
{
	int result = thread->restart_result;
	thread->restart_result = 0;
	if (!result || result == RESTART_ALWAYS ||
	    (result == RESTART_BY_FLAG && thread->caught_action.flags & SA_RESTART))
		return;
	thread->ip += SYSCALL_LENGTH;
	thread->registers[RAX] = -EINTR;
}

static size_t vector_state_size(const struct signal_context *context)
{
	enum { LEGACY_SIZE = 512, MARK_AT = 464, SIZE_AT = 468, EXTENDED_MARK = 0x46505853 };
	bool is_extended = load_u32(context->vector_state + MARK_AT) == EXTENDED_MARK;
	return is_extended ? load_u32(context->vector_state + SIZE_AT) : LEGACY_SIZE;
}

/* Gives the copy, or NULL if the program's stack has no room for it. */
static struct signal_frame *copy_frame(struct runtime_thread *thread,
				       const struct signal_frame *frame)
{
	const stack_t *stack = &thread->signal_stack;
	uint64_t top = thread->registers[RSP] - RED_ZONE;
	bool switches = thread->caught_action.flags & SA_ONSTACK && stack->ss_size &&
			!is_on_signal_stack(stack, top);
	bool needs_signal_stack = switches || is_on_signal_stack(stack, thread->registers[RSP]);
	if (switches)
		top = address_of(stack->ss_sp) + stack->ss_size;

	size_t size = vector_state_size(&frame->context);
	uint64_t vector_state = (top - size) & -64ULL;
	uint64_t address = ((vector_state - sizeof(*frame)) & -16ULL) - sizeof(uint64_t);
	if ((needs_signal_stack && address - address_of(stack->ss_sp) - 1 >= stack->ss_size) ||
	    !(thread->caught_action.flags & SA_HAS_RESTORER) ||
	    !can_write_program(address, vector_state + size - address))
		return NULL;

	struct signal_frame *copy = pointer_to(address);
	memcpy(pointer_to(vector_state), frame->context.vector_state, size);
	memcpy(copy, frame, sizeof(*frame));
	copy->return_address = thread->caught_action.restorer;
	copy->context.vector_state = pointer_to(vector_state);
	copy->context.stack = *stack;
	return copy;
}

/* A frame that does not fit turns the signal into a SIGSEGV, which may have a stack of its own. */
static struct signal_frame *place_frame(struct runtime_thread *thread, struct signal_frame *frame)
{
	struct signal_frame *copy = copy_frame(thread, frame);
	if (copy)
		return copy;
	bool may_be_handled =
		frame->info.si_signo != SIGSEGV && !(frame->context.mask & signal_bit(SIGSEGV));
	frame->info = (siginfo_t){ .si_signo = SIGSEGV, .si_code = SI_KERNEL };
	thread->caught_action = take_action(thread->actions, SIGSEGV);
	copy = may_be_handled && has_handler(&thread->caught_action) ? copy_frame(thread, frame)
								     : NULL;
	if (!copy)
		die_of_signal(thread, frame);
	return copy;
}

/* The vector registers are as the kernel set them for our handler, which is how the program's gets
 * them too. */
static void enter_handler(struct runtime_thread *thread, struct signal_frame *frame, uint64_t mask)
{
	const struct signal_action *action = &thread->caught_action;
	int signal = frame->info.si_signo;
	log_signal(thread, EVENT_HANDLER, frame);
	thread->registers[RDI] = signal;
	thread->registers[RSI] = address_of(&frame->info);
	thread->registers[RDX] = address_of(&frame->context);
	thread->registers[RAX] = 0;
	thread->registers[RSP] = address_of(frame);
	thread->ip = action->handler;
	thread->flags &= ~(uint64_t)(DIRECTION_FLAG | RESUME_FLAG);
	if (thread->flags & ALIGNMENT_CHECK)
		thread->reason = LEAVE_SINGLE_STEP;
	if (thread->signal_stack.ss_flags & SS_AUTO_DISARM)
		thread->signal_stack = (stack_t){ .ss_flags = SS_DISABLE };

	mask |= action->mask | (action->flags & SA_NODEFER ? 0 : signal_bit(signal));
	thread->destination = 0;
	thread->signal_frame = NULL;
	set_signal_mask(mask);
}

void deliver_signal(struct runtime_thread *thread)
{
	struct signal_frame *frame = thread->signal_frame;
	uint64_t mask = thread->has_waiting_mask ? thread->waiting_mask : frame->context.mask;
	thread->has_waiting_mask = false;
	thread->fault.code = 0;
	cancel_start_of_tracing(thread);
	end_tracing(thread, EVENT_SIGNAL);

	bool is_handled = has_handler(&thread->caught_action);
	if (is_handled)
		interrupt_attached_syscall(thread);
	store_context(thread, &frame->context);
	/* A seccomp filter names the instruction after the call that it has refused. */
	if (frame->info.si_signo == SIGSYS && frame->info.si_call_addr == syscall_end)
		frame->info.si_call_addr = pointer_to(thread->ip);
	if (is_handled) {
		enter_handler(thread, place_frame(thread, frame), mask);
	} else if (is_spared(thread, &frame->info)) {
		resume_through(thread, &frame->context);
	} else if (thread->caught_action.handler == DEFAULT_ACTION &&
		   is_always_caught(frame->info.si_signo)) {
		die_of_signal(thread, frame);
	} else {
		/* Another thread has just removed the handler. */
		send_again(thread, &frame->info);
		resume_through(thread, &frame->context);
	}
}

/* Returning */

static void log_handler_end(struct runtime_thread *thread, uint64_t frame)
{
	uint64_t data[] = { frame, 0 };
	if (!read_program(&data[1], thread->registers[RSP], sizeof(data[1])))
		data[1] = 0;
	log_aside(thread, EVENT_HANDLER_END, 0, data, COUNT_OF(data));
}

void return_from_handler(struct runtime_thread *thread)
{
	struct signal_context context;
	if (!read_program(&context, thread->registers[RSP], sizeof(context))) {
		thread->fault.code = SI_KERNEL;
		return;
	}
	if ((uint16_t)(context.registers[REG_CSGSFS] | 3) != CODE_SEGMENT_64)
		thread->reason = LEAVE_FAR_BRANCH;
	else if (context.registers[REG_EFL] & (TRAP_FLAG | ALIGNMENT_CHECK))
		thread->reason = LEAVE_SINGLE_STEP;
	if (thread->reason)
		return;
	uint64_t frame = thread->registers[RSP] - offsetof(struct signal_frame, context);
	load_context(thread, &context);
	change_signal_stack(thread, &context.stack, NULL);
	log_syscall_end(thread, &thread->registers[RAX], 0);
	log_handler_end(thread, frame);
	resume_through(thread, &context);
}
