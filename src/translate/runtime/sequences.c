/* The rules that every sequence keeps:
 *
 * - It changes no flag, unless it has saved them or the program is about to replace them.
 * - It puts nothing on the program's stack that the program would not.
 * - r11 points into the log when a fragment is entered or left. For an instruction that names r11,
 *   the program's value is swapped in, so no instruction has to be encoded anew.
 * - Each step that a signal would have to undo is followed by a mark(). What cannot be undone, such
 *   as a store to the stack, comes last, and after it the program's instruction counts as done. */
#include "translate/runtime/sequences.h"

#include "translate/runtime/gates.h"
#include "translate/runtime/trigger.h"

enum { JRCXZ = 0xe3, SHORT_JUMP = 0xeb, MODRM_REG = 0x38, MODRM_IS_REGISTER = 0xc0 };
enum { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };

static bool fits_32_bits(int64_t value)
{
	return value == (int32_t)value;
}

static void swap_r11(struct emitter *emitter, bool to_programs)
{
	if (emitter->state.r11_is_programs == to_programs)
		return;
	if (to_programs || emitter->has_changed_r11)
		emit_store(emitter, R11, to_programs ? THREAD_LOG : THREAD_REGISTER(R11));
	emit_load(emitter, R11, to_programs ? THREAD_REGISTER(R11) : THREAD_LOG);
	emitter->state.r11_is_programs = to_programs;
	emitter->has_changed_r11 = false;
	mark(emitter);
}

/* Starts the sequence for the instruction at @ip, with the log in r11. */
static void begin(struct emitter *emitter, uint64_t ip)
{
	mark_start(emitter, ip, POINT_PLAIN);
	swap_r11(emitter, false);
}

/* The same for one that logs nothing. The program's r11 stays until the log is needed. */
static void begin_plain(struct emitter *emitter, const struct instruction *instruction)
{
	mark_start(emitter, instruction->ip, POINT_PLAIN);
	if (instruction->uses_r11)
		swap_r11(emitter, true);
	emitter->has_changed_r11 |= instruction->may_write_r11;
}

static void save_rax_and_rcx(struct emitter *emitter)
{
	emit_save(emitter, RAX);
	emit_save(emitter, RCX);
	emitter->state.rax_is_saved = emitter->state.rcx_is_saved = true;
	mark(emitter);
}

/* The log */

static void advance_log(struct emitter *emitter, uint8_t size)
{
	EMIT(emitter, 0x4d, 0x8d, 0x5b, size); /* lea size(%r11), %r11 */
	emitter->state.logged += size;
	mark(emitter);
}

/* Logs rax, by way of rcx. */
static void log_rax(struct emitter *emitter, uint8_t tag)
{
	EMIT(emitter, 0x48, 0x8d, 0x0c, 0xc5, tag, 0, 0, 0); /* lea tag(, %rax, 8), %rcx */
	EMIT(emitter, 0x49, 0x89, 0x0b);		     /* mov %rcx, (%r11) */
	advance_log(emitter, LOG_ENTRY_SIZE);
}

static void store_address(struct emitter *emitter, uint64_t address, uint8_t tag)
{
	uint64_t entry = address << LOG_TAG_BITS | tag;
	if (fits_32_bits(entry)) {
		EMIT(emitter, 0x49, 0xc7, 0x03); /* movq $entry, (%r11) */
	} else {
		EMIT(emitter, 0x41, 0xc7, 0x43, 4); /* movl $high, 4(%r11) */
		emit_u32(emitter, entry >> 32);
		EMIT(emitter, 0x41, 0xc7, 0x03); /* movl $low, (%r11) */
	}
	emit_u32(emitter, entry);
}

static void log_call(struct emitter *emitter, uint64_t return_address)
{
	store_address(emitter, return_address, LOG_CALL);
	advance_log(emitter, LOG_ENTRY_SIZE);
}

/* A direct call's place follows from its length and its return address, and there can be too many
 * of them between two checks for each to have a whole stamp. */
static void log_time(struct emitter *emitter, const struct instruction *instruction)
{
	bool is_direct = instruction->kind == KIND_CALL;
	emit_save(emitter, RAX);
	emit_save(emitter, RDX);
	emitter->state.rax_is_saved = true;
	emitter->state.scratch = RDX;
	mark(emitter);
	EMIT(emitter, 0x0f, 0x31); /* rdtsc */
	if (is_direct) {
		EMIT(emitter, 0x41, 0x89, 0x43, 1);	  /* mov %eax, 1(%r11) */
		EMIT(emitter, 0x66, 0x41, 0x89, 0x53, 5); /* mov %dx, 5(%r11) */
		/* movb $length_and_tag, (%r11) */
		EMIT(emitter, 0x41, 0xc6, 0x03, instruction->length << LOG_TAG_BITS | LOG_TIME);
	} else {
		EMIT(emitter, 0x41, 0x89, 0x43, 8);  /* mov %eax, 8(%r11) */
		EMIT(emitter, 0x41, 0x89, 0x53, 12); /* mov %edx, 12(%r11) */
		store_address(emitter, instruction->ip, LOG_STAMP);
	}
	emit_restore(emitter, RAX);
	emit_restore(emitter, RDX);
	emitter->state.rax_is_saved = false;
	emitter->state.scratch = 0;
	advance_log(emitter, is_direct ? LOG_ENTRY_SIZE : LOG_STAMP_SIZE);
}

/* For --timing calls, which stamps returns too. */
static void log_time_of_call(struct emitter *emitter, const struct instruction *instruction)
{
	if (emitter->process->channel->stamps_calls)
		log_time(emitter, instruction);
}

/* Ways out of a fragment */

static void branch_to_stub(struct emitter *emitter, enum condition condition,
			   struct cache_exit exit, const uint8_t *gate)
{
	uint8_t *site = emit_branch(emitter, condition);
	if (exit.kind <= EXIT_INNER_BRANCH)
		exit.site = site - cache_code(emitter->process, 0);
	set_displacement(site, emit_stub(emitter->process, exit, gate));
}

static void branch_to(struct emitter *emitter, enum condition condition, uint64_t ip, bool is_call,
		      bool must_check)
{
	struct runtime_process *process = emitter->process;
	const struct trigger_range *trigger = trigger_at(process, ip);
	bool is_inner = trigger && !is_call && emitter->fragment->ip - ip < trigger->end - ip;
	struct fragment *target = trigger && !is_inner ? NULL : cache_find(process, ip);
	if (target && (target->checks_first || !must_check))
		cache_link(process, emit_branch(emitter, condition) - cache_code(process, 0),
			   target);
	else
		branch_to_stub(
			emitter, condition,
			(struct cache_exit){ .ip = ip,
					     .site = 0,
					     .kind = is_inner ? EXIT_INNER_BRANCH : EXIT_BRANCH,
					     .detail = must_check },
			exit_gate);
}

void emit_continuation(struct emitter *emitter, uint64_t ip)
{
	begin(emitter, ip);
	branch_to(emitter, ALWAYS, ip, false, false);
}

/* For a stub from which the code comes back. Call it where that is. */
static void return_here(struct emitter *emitter, struct cache_exit *exit)
{
	exit->site = emitted_offset(emitter);
}

static struct cache_exit *next_exit(const struct emitter *emitter)
{
	return arena_take(&emitter->process->arenas[ARENA_EXITS], 0);
}

void emit_lap(struct emitter *emitter, uint64_t ip)
{
	struct cache_exit *exit = next_exit(emitter);
	begin(emitter, ip);
	branch_to_stub(emitter, ALWAYS,
		       (struct cache_exit){ .ip = ip, .site = 0, .kind = EXIT_LAP }, exit_gate);
	return_here(emitter, exit);
}

/* Jumps to the chain of entries for the low 16 bits of rax. The table is aligned to its size, so
 * those bits and its address make one index, with no addition that would change the flags.
 *
 * This is also a check. The table's address is the sum of the log pointer and a bias, which carries
 * into bit 16 just when a stamp is due. That selects a second table, which leads to the stamp. */
static void look_up_rax(struct emitter *emitter)
{
	emitter->state.kind = POINT_BRANCHED;
	emitter->state.logged = 0;
	mark(emitter);
	emit_load(emitter, RCX, THREAD_TABLE_BIAS);
	EMIT(emitter, 0x4a, 0x8d, 0x0c, 0x19);	     /* lea (%rcx, %r11), %rcx */
	EMIT(emitter, 0x66, 0x89, 0xc1);	     /* mov %ax, %cx */
	EMIT(emitter, 0xff, 0x24, 0xcd, 0, 0, 0, 0); /* jmp *(, %rcx, 8) */
}

void emit_target_entry(struct emitter *emitter)
{
	uint64_t ip = emitter->fragment->ip;
	emitter->state =
		(struct point){ .kind = POINT_BRANCHED, .rax_is_saved = 1, .rcx_is_saved = 1 };
	mark(emitter);
	if (fits_32_bits(-ip)) {
		EMIT(emitter, 0x48, 0x8d, 0x88); /* lea -ip(%rax), %rcx */
		emit_u32(emitter, -ip);
	} else {
		emit_constant(emitter, RCX, -ip);
		EMIT(emitter, 0x48, 0x8d, 0x0c, 0x01); /* lea (%rcx, %rax), %rcx */
	}
	EMIT(emitter, JRCXZ, JUMP_SIZE, JUMP, 0, 0, 0, 0);
	set_displacement(emitter->at - sizeof(int32_t),
			 pointer_to(*target_bucket(emitter->process, ip)));
	emit_restore(emitter, RCX);
	emit_restore(emitter, RAX);
	mark_start(emitter, ip, POINT_PLAIN);
	emitter->fragment->entry = emitter->at - emitter->start;
}

/* Checks */

/* The stub runs its own copy of the instruction, so it has the program's true flags. */
static void check_quickly(struct emitter *emitter, const struct instruction *instruction)
{
	struct runtime_process *process = emitter->process;
	struct cache_exit *exit = next_exit(emitter);
	uint8_t *stub =
		emit_stub(process,
			  (struct cache_exit){
				  .ip = next_ip(instruction), .site = 0, .kind = EXIT_CHECK },
			  stamp_gate) -
		instruction->length;
	emit_copy(&(struct emitter){ .at = stub }, instruction->bytes, instruction->length);

	begin(emitter, instruction->ip);
	emit_on_state(emitter, 0x3b, R11, THREAD_NEXT_STAMP); /* cmp */
	emitter->state = (struct point){ .kind = POINT_FLAGS_LOST,
					 .ip = stub - process->base - STUBS_OFFSET };
	mark(emitter);
	set_displacement(emit_branch(emitter, IF_NOT_BELOW), stub);
	emit_copy(emitter, instruction->bytes, instruction->length);
	return_here(emitter, exit);
}

/* The top byte of r11 - next_stamp - 1 is 0xff until a stamp is due. */
static void check_keeping_flags(struct emitter *emitter, uint64_t ip)
{
	struct cache_exit *exit = next_exit(emitter);
	begin(emitter, ip);
	emit_save(emitter, RCX);
	emitter->state.rcx_is_saved = true;
	mark(emitter);
	emit_load(emitter, RCX, THREAD_NEXT_STAMP);
	EMIT(emitter, 0x48, 0xf7, 0xd1);       /* not %rcx */
	EMIT(emitter, 0x4a, 0x8d, 0x0c, 0x19); /* lea (%rcx, %r11), %rcx */
	EMIT(emitter, 0x48, 0x0f, 0xc9);       /* bswap %rcx */
	EMIT(emitter, 0xf6, 0xd1);	       /* not %cl */
	EMIT(emitter, 0x0f, 0xb6, 0xc9);       /* movzbl %cl, %ecx */
	EMIT(emitter, JRCXZ, JUMP_SIZE, JUMP, 0, 0, 0, 0);
	set_displacement(emitter->at - sizeof(int32_t),
			 emit_stub(emitter->process,
				   (struct cache_exit){ .ip = ip, .site = 0, .kind = EXIT_CHECK },
				   stamp_gate_with_rcx_saved));
	emit_restore(emitter, RCX);
	return_here(emitter, exit);
}

/* Frees the flags and rcx. A stub that is reached before they are back goes
 * to changed_code_gate. */
static void save_flags(struct emitter *emitter, uint64_t ip, enum point_kind kind)
{
	begin(emitter, ip);
	save_rax_and_rcx(emitter);
	EMIT(emitter, 0x9f, 0x0f, 0x90, 0xc0); /* lahf; seto %al */
	emitter->state.kind = kind;
	mark(emitter);
}

static void restore_flags(struct emitter *emitter)
{
	EMIT(emitter, 0x04, 127, 0x9e); /* add $127, %al; sahf */
	emit_restore(emitter, RCX);
	emit_restore(emitter, RAX);
}

/* Compares the @size bytes at @offset from rcx, which are 1 or 4. alignment.c reads this too. */
static void compare_bytes(struct emitter *emitter, const uint8_t *bytes, size_t offset, size_t size)
{
	EMIT(emitter, size == 1 ? 0x80 : 0x81); /* cmp $bytes, offset(%rcx) */
	if (offset < 128) {
		EMIT(emitter, 0x79, offset);
	} else {
		EMIT(emitter, 0xb9);
		emit_u32(emitter, offset);
	}
	emit_copy(emitter, bytes + offset, size);
}

void emit_comparison(struct emitter *emitter, const struct instruction *first, size_t size,
		     uint32_t version)
{
	uint8_t *stub = emit_stub(
		emitter->process,
		(struct cache_exit){ .ip = first->ip, .site = 0, .kind = EXIT_CHANGED_CODE },
		changed_code_gate);
	save_flags(emitter, first->ip, POINT_READING_CODE);
	if (version) {
		EMIT(emitter, GS_PREFIX, 0x81, 0x3c, 0x25); /* cmpl $version, %gs:version */
		emit_u32(emitter, THREAD_VERSION);
		emit_u32(emitter, version);
		set_displacement(emit_branch(emitter, IF_BELOW), stub);
	}
	emit_constant(emitter, RCX, first->ip);
	size_t step = size >= 4 ? 4 : 1;
	for (size_t offset = 0; offset < size; offset += step) {
		compare_bytes(emitter, first->bytes, min_u64(offset, size - step), step);
		set_displacement(emit_branch(emitter, IF_NOT_EQUAL), stub);
	}
	restore_flags(emitter);
}

static void check_popped_flags(struct emitter *emitter, uint64_t ip)
{
	struct cache_exit *exit = next_exit(emitter);
	save_flags(emitter, ip, POINT_FLAGS_IN_AX);
	EMIT(emitter, 0xf7, 0x04, 0x24); /* testl $flags, (%rsp) */
	emit_u32(emitter, TRAP_FLAG | ALIGNMENT_CHECK);
	branch_to_stub(emitter, IF_NOT_EQUAL,
		       (struct cache_exit){ .ip = ip, .site = 0, .kind = EXIT_POP_FLAGS },
		       changed_code_gate);
	restore_flags(emitter);
	return_here(emitter, exit);
}

/* Instructions that do not branch */

void emit_unchanged(struct emitter *emitter, const struct instruction *first, size_t size)
{
	const struct point *last = &emitter->state;
	uint64_t copied = emitter->at - emitter->start - last->code;
	if (last->kind != POINT_COPIED || emitter->fragment->ip + last->ip + copied != first->ip)
		mark_start(emitter, first->ip, POINT_COPIED);
	emit_copy(emitter, first->bytes, size);
}

static void copy(struct emitter *emitter, const struct instruction *instruction)
{
	begin_plain(emitter, instruction);
	emit_unchanged(emitter, instruction, instruction->length);
}

/* One that the instruction does not name. No instruction with a ModRM byte uses any of these
 * without naming it. The prefix is kept, so its B bit decides between the low and the high ones. */
static enum x86_register spare_register(const struct instruction *instruction)
{
	unsigned first = instruction->bytes[instruction->modrm_at] >> 3 & 7;
	unsigned number = RBP;
	while (number == first || number == (instruction->third_register & 7U))
		number++;
	return number + (instruction->extension & REX_B ? R8 : 0);
}

/* The operand has to name the same address from the cache. The shortest way that reaches wins. */
static void move_rip_relative(struct emitter *emitter, const struct instruction *instruction)
{
	enum { ABSOLUTE = 0x04, NO_BASE_OR_INDEX = 0x25, BASE_AND_32_BITS = 0x80, LONGEST = 15 };
	const uint8_t *modrm = instruction->bytes + instruction->modrm_at;
	size_t rest_at = instruction->modrm_at + 1 + sizeof(int32_t);
	uint64_t target = target_of(instruction);

	begin_plain(emitter, instruction);
	int64_t distance = target - address_of(emitter->at + instruction->length);
	if (instruction->is_plain_lea && !fits_32_bits(distance)) {
		emit_constant(emitter,
			      (*modrm >> 3 & 7) + (instruction->extension & REX_R ? R8 : 0),
			      target);
		return;
	}
	bool is_absolute = fits_32_bits(target) && !(instruction->extension & REX_X) &&
			   instruction->length < LONGEST;
	enum x86_register spare = 0;
	if (!fits_32_bits(distance) && !is_absolute) {
		spare = spare_register(instruction);
		emit_save(emitter, spare);
		emitter->state.scratch = spare;
		mark(emitter);
		emit_constant(emitter, spare, target);
	}

	emit_copy(emitter, instruction->bytes, instruction->modrm_at);
	if (spare)
		EMIT(emitter, BASE_AND_32_BITS | (*modrm & MODRM_REG) | (spare & 7));
	else if (is_absolute)
		EMIT(emitter, ABSOLUTE | (*modrm & MODRM_REG), NO_BASE_OR_INDEX);
	else
		EMIT(emitter, *modrm);
	emit_u32(emitter, spare ? 0 : is_absolute ? target : (uint64_t)distance);
	emit_copy(emitter, instruction->bytes + rest_at, instruction->length - rest_at);

	if (spare) {
		emitter->state.ip += instruction->length;
		mark(emitter);
		emit_restore(emitter, spare);
	}
}

/* Branches */

static void conditional(struct emitter *emitter, const struct instruction *instruction,
			struct treatment treatment)
{
	enum condition condition = instruction->opcode & 15;
	begin(emitter, instruction->ip);
	EMIT(emitter, 0x41, 0x0f, 0x90 | condition, 0x03); /* setcc (%r11) */
	advance_log(emitter, 1);
	branch_to(emitter, condition, target_of(instruction), false, treatment.target_must_check);
}

/* These have no setcc, and only a short form. Saving rcx lets a signal undo a `loop`. */
static void counting(struct emitter *emitter, const struct instruction *instruction,
		     struct treatment treatment)
{
	begin(emitter, instruction->ip);
	emit_save(emitter, RCX);
	emitter->state.rcx_is_saved = true;
	mark(emitter);
	if (instruction->has_address_prefix)
		EMIT(emitter, 0x67);
	EMIT(emitter, instruction->opcode, 2, SHORT_JUMP, 0);
	uint8_t *taken = emitter->at;
	EMIT(emitter, 0x41, 0xc6, 0x03, 1); /* movb $1, (%r11) */
	advance_log(emitter, 1);
	branch_to(emitter, ALWAYS, target_of(instruction), false, treatment.target_must_check);

	taken[-1] = emitter->at - taken;
	emitter->state.logged = 0;
	mark(emitter);
	EMIT(emitter, 0x41, 0xc6, 0x03, 0); /* movb $0, (%r11) */
	EMIT(emitter, 0x4d, 0x8d, 0x5b, 1); /* lea 1(%r11), %r11 */
}

/* In one store, so that the return's load can be forwarded from it. */
static void push_return_address(struct emitter *emitter, uint64_t address)
{
	if (fits_32_bits(address)) {
		EMIT(emitter, 0x68); /* push $address */
		emit_u32(emitter, address);
		return;
	}
	uint64_t *literal = arena_take(&emitter->process->arenas[ARENA_LITERALS], sizeof(address));
	*literal = address;
	EMIT(emitter, 0xff, 0x35, 0, 0, 0, 0); /* push literal(%rip) */
	set_displacement(emitter->at - sizeof(int32_t), (uint8_t *)literal);
}

static void direct(struct emitter *emitter, const struct instruction *instruction,
		   struct treatment treatment)
{
	uint64_t target = target_of(instruction);
	begin(emitter, instruction->ip);
	if (is_logged_call(instruction)) {
		log_time_of_call(emitter, instruction);
		log_call(emitter, next_ip(instruction));
	}
	if (instruction->kind == KIND_CALL) {
		push_return_address(emitter, next_ip(instruction));
		mark_start(emitter, target, POINT_PLAIN);
	}
	if (treatment.counts_laps)
		emit_lap(emitter, target);
	branch_to(emitter, ALWAYS, target, instruction->kind == KIND_CALL,
		  treatment.target_must_check);
}

/* Makes the instruction's own operand that of a mov or a lea to rax. */
static void load_operand(struct emitter *emitter, const struct instruction *instruction,
			 uint8_t opcode)
{
	const uint8_t *modrm = instruction->bytes + instruction->modrm_at;
	if (instruction->is_rip_relative)
		emit_constant(emitter, RAX, target_of(instruction));
	swap_r11(emitter, instruction->uses_r11);
	if (instruction->has_fs_prefix)
		EMIT(emitter, 0x64);
	if (instruction->has_address_prefix)
		EMIT(emitter, 0x67);
	if (instruction->is_rip_relative) {
		EMIT(emitter, 0x48, opcode, 0x00); /* from (%rax) */
	} else {
		EMIT(emitter, REX | REX_W | (instruction->extension & (REX_X | REX_B)), opcode,
		     *modrm & ~MODRM_REG);
		emit_copy(emitter, modrm + 1, instruction->length - instruction->modrm_at - 1);
	}
	swap_r11(emitter, false);
}

static void indirect(struct emitter *emitter, const struct instruction *instruction)
{
	bool is_call = instruction->kind == KIND_INDIRECT_CALL;
	begin(emitter, instruction->ip);
	if (is_call)
		log_time_of_call(emitter, instruction);
	save_rax_and_rcx(emitter);
	load_operand(emitter, instruction, LOAD);
	if (is_call)
		log_call(emitter, next_ip(instruction));
	log_rax(emitter, LOG_INDIRECT);
	if (is_call)
		push_return_address(emitter, next_ip(instruction));
	look_up_rax(emitter);
}

static void return_to_caller(struct emitter *emitter, const struct instruction *instruction)
{
	begin(emitter, instruction->ip);
	log_time_of_call(emitter, instruction);
	save_rax_and_rcx(emitter);
	EMIT(emitter, 0x58); /* pop %rax */
	emitter->state.kind = POINT_POPPED;
	mark(emitter);
	log_rax(emitter, LOG_RETURN);
	if (released_by_return(instruction)) {
		EMIT(emitter, 0x48, 0x8d, 0xa4, 0x24); /* lea released(%rsp), %rsp */
		emit_u32(emitter, released_by_return(instruction));
	}
	look_up_rax(emitter);
}

/* Goes before an instruction that may_switch_stack(). If a signal comes between the two, the
 * entries are made again, which does no harm. */
static void log_switch(struct emitter *emitter, const struct instruction *instruction)
{
	enum { SIZE = offsetof(struct log_event, data) };
	uint8_t modrm = instruction->bytes[instruction->modrm_at];

	begin(emitter, instruction->ip);
	emit_save(emitter, RAX);
	emitter->state.rax_is_saved = true;
	mark(emitter);
	if (modrm < MODRM_IS_REGISTER) {
		load_operand(emitter, instruction, LEA);
		/* mov %eax, value(%r11); mov (%rax), %rax */
		EMIT(emitter, 0x41, STORE, 0x43, offsetof(struct log_event, value), 0x48, LOAD, 0);
	} else {
		swap_r11(emitter, instruction->uses_r11);
		/* The same instruction, with rax in the place of rsp. */
		EMIT(emitter, instruction->bytes[0], instruction->opcode,
		     modrm & ~(instruction->opcode == LOAD ? MODRM_REG : 7));
		swap_r11(emitter, false);
		/* movl $0, value(%r11) */
		EMIT(emitter, 0x41, 0xc7, 0x43, offsetof(struct log_event, value), 0, 0, 0, 0);
	}
	EMIT(emitter, 0x49, STORE, 0x43, offsetof(struct log_event, ip));   /* of rax */
	EMIT(emitter, 0x49, STORE, 0x63, offsetof(struct log_event, time)); /* of rsp */
	/* movl $tag_type_and_size, (%r11) */
	EMIT(emitter, 0x41, 0xc7, 0x03, LOG_EVENT, EVENT_STACK_SWITCH, SIZE, 0);
	emit_restore(emitter, RAX);
	emitter->state.rax_is_saved = false;
	advance_log(emitter, SIZE);
	/* Another thread may have left this stack a moment ago. */
	begin(emitter, instruction->ip);
	log_time(emitter, instruction);
}

static void to_runtime(struct emitter *emitter, uint64_t ip, enum exit_kind kind, uint8_t detail)
{
	begin(emitter, ip);
	branch_to_stub(emitter, ALWAYS,
		       (struct cache_exit){ .ip = ip, .site = 0, .kind = kind, .detail = detail },
		       exit_gate);
}

void emit_instruction(struct emitter *emitter, const struct instruction *instruction,
		      struct treatment treatment)
{
	if (treatment.check == CHECK_QUICK) {
		check_quickly(emitter, instruction);
		return;
	}
	if (treatment.check == CHECK_KEEPING_FLAGS)
		check_keeping_flags(emitter, instruction->ip);
	if (treatment.logs_switch)
		log_switch(emitter, instruction);

	switch (instruction->kind) {
	case KIND_PLAIN:
		if (instruction->is_rip_relative)
			move_rip_relative(emitter, instruction);
		else
			copy(emitter, instruction);
		break;
	case KIND_POP_FLAGS:
		check_popped_flags(emitter, instruction->ip);
		copy(emitter, instruction);
		break;
	case KIND_CONDITIONAL:
		conditional(emitter, instruction, treatment);
		break;
	case KIND_COUNTING:
		counting(emitter, instruction, treatment);
		break;
	case KIND_JUMP:
	case KIND_CALL:
		direct(emitter, instruction, treatment);
		break;
	case KIND_INDIRECT_JUMP:
	case KIND_INDIRECT_CALL:
		indirect(emitter, instruction);
		break;
	case KIND_RETURN:
		return_to_caller(emitter, instruction);
		break;
	case KIND_SYSCALL:
		to_runtime(emitter, instruction->ip, EXIT_SYSCALL, instruction->length);
		break;
	case KIND_TRAP:
		copy(emitter, instruction);
		mark_start(emitter, next_ip(instruction), POINT_TRAPPED);
		branch_to(emitter, ALWAYS, next_ip(instruction), false, false);
		break;
	case KIND_FAULT:
		copy(emitter, instruction);
		break;
	case KIND_INVALID:
		begin(emitter, instruction->ip);
		EMIT(emitter, 0x0f, 0x0b); /* ud2 */
		break;
	default:
		to_runtime(emitter, instruction->ip, EXIT_LEAVE, instruction->reason);
	}
}
