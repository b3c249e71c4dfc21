#include "arch/x86/runtime_idioms.h"

enum { WORD = 8, MOD_REGISTER = 3 };

/* In @pattern, a question mark stands for any byte. */
static bool matches(const uint8_t *code, size_t size, const char *pattern)
{
	for (size_t at = 0; pattern[at]; at++)
		if (at == size || (pattern[at] != '?' && code[at] != (uint8_t)pattern[at]))
			return false;
	return true;
}

/* OCaml keeps the last handler in a field of the state that r14 points to. */
#define PUSH_HANDLER "\x41\xff\x76?"
#define SET_HANDLER "\x49\x89\x66?"
#define LOAD_HANDLER "\x49\x8b\x66?"
#define POP_HANDLER "\x41\x8f\x46?"
#define POP_HANDLER_BY_R11 "\x4d\x8d\x5e?\x41\x8f\x03"
/* V8 works out where its interpreter's entry code goes on: add $offset, %rbx */
#define ADD_TO_RBX "\x48\x81\xc3????"
#define ADD_BYTE_TO_RBX "\x48\x83\xc3?"

#define RETURN_TO_RAX "\x48\x89\x04\x24\xc3"

bool x86_may_have_runtime_idiom(const uint8_t *code, size_t size)
{
	for (size_t at = 0; at + 3 <= size; at++) {
		/* The first three bytes of each pattern above, the first lowest. */
		switch (code[at] | code[at + 1] << 8 | code[at + 2] << 16) {
		case 0xc32404: /* the last three of RETURN_TO_RAX */
		case 0x76ff41:
		case 0x668b49:
		case 0x468f41:
		case 0x5e8d4d:
		case 0xc38148:
		case 0xc38348:
			return true;
		default:
			break;
		}
	}
	return false;
}

/* A `leave`, and a few instructions that work out where to return to. */
static bool leaves_for_other_code(const uint8_t *code, size_t size)
{
	enum { LONGEST = 32 };
	return matches(code, size, "\xc9\x48\x8b") &&
	       memmem(code, min_u64(size, LONGEST), RETURN_TO_RAX, strlen(RETURN_TO_RAX));
}

static enum runtime_idiom idiom_in_any_code(const uint8_t *code, size_t size)
{
	if (matches(code, size, PUSH_HANDLER SET_HANDLER) && code[3] == code[7])
		return IDIOM_ENTERS_TRY;
	if ((matches(code, size, LOAD_HANDLER POP_HANDLER) ||
	     matches(code, size, LOAD_HANDLER POP_HANDLER_BY_R11)) &&
	    code[3] == code[7])
		return IDIOM_RAISES;
	if (matches(code, size, POP_HANDLER) || matches(code, size, POP_HANDLER_BY_R11))
		return IDIOM_LEAVES_TRY;
	/* push %rbx, and a load of the table of bytecodes into r15 from the roots in r13 */
	if (matches(code, size, ADD_TO_RBX "\x53\x4d\x8b\xbd") ||
	    matches(code, size, ADD_BYTE_TO_RBX "\x53\x4d\x8b\xbd"))
		return IDIOM_PUSHES_RETURN;
	return leaves_for_other_code(code, size) ? IDIOM_LEAVES_CALLER : NO_IDIOM;
}

/* HotSpot's interpreter has pushed a return address, and keeps the stack pointer above that in its
 * frame. An adapter works out the same value, but does not keep it. */
static bool prepares_interpreted_call(const uint8_t *code, size_t size)
{
	enum { LEA_SIZE = 5, LONGEST_SEQUEL = 6 };
	if (!matches(code, size, "\x4c\x8d\x6c\x24\x08")) /* lea 8(%rsp), %r13 */
		return false;

	code += LEA_SIZE;
	size -= LEA_SIZE;
	/* mov %r13, -0x10(%rbp), or mov %r13, %rcx; sub %rbp, %rcx */
	return size < LONGEST_SEQUEL || matches(code, size, "\x4c\x89\x6d\xf0") ||
	       matches(code, size, "\x49\x8b\xcd\x48\x2b\xcd");
}

enum runtime_idiom x86_runtime_idiom(const uint8_t *code, size_t size, bool is_generated)
{
	if (is_generated && prepares_interpreted_call(code, size))
		return IDIOM_PUSHES_RETURN;
	if (is_generated && matches(code, size, "\x48\x03\xe1")) /* add %rcx, %rsp */
		return IDIOM_DEOPTIMIZES;
	if (is_generated && matches(code, size, "\x48\xff\x31\x55")) /* push (%rcx); push %rbp */
		return IDIOM_UNPACKS_FRAME;
	/* It links a record on the stack into a field of the thread, which r15 points to. */
	if (is_generated && matches(code, size, "\x49\x8b\x87????\x48\x89\x44\x24?\x49\x89\xa7"))
		return IDIOM_RUNS_VIRTUAL_THREAD;
	/* It goes back to that record, and pushes a result that it keeps. */
	if (is_generated && matches(code, size, "\x49\x8b\xa7????\x50"))
		return IDIOM_THAWS_FRAMES;
	return idiom_in_any_code(code, size);
}

static struct height_change by(int64_t bytes)
{
	bool is_sound = bytes > -GREATEST_HEIGHT && bytes < GREATEST_HEIGHT;
	return height_change_by(is_sound ? bytes : 0);
}

static struct height_change to(int32_t height)
{
	return (struct height_change){ .added = -GREATEST_HEIGHT, .least = height };
}

static size_t rex_size(const uint8_t *code, size_t size)
{
	return size > 1 && (code[0] & 0xf0) == 0x40;
}

static bool pushes_register(const uint8_t *code, size_t size)
{
	return size && (code[rex_size(code, size)] & 0xf8) == 0x50;
}

static struct height_change change_by_push_or_pop(const uint8_t *code, size_t size)
{
	size_t at = rex_size(code, size);
	unsigned operation = at + 1 < size ? code[at + 1] >> 3 & 7 : 0;

	switch (code[at]) {
	case 0x50 ... 0x57:
	case 0x68:
	case 0x6a:
	case 0x9c:
		return by(WORD);
	case 0x58 ... 0x5f:
	case 0x9d:
		return by(-WORD);
	case 0xff:
		return by(operation == 6 ? WORD : 0);
	case 0x8f:
		return by(operation == 0 ? -WORD : 0);
	default:
		return by(0);
	}
}

/* The frame pointer is taken to point just below the return address. Any other value that the stack
 * pointer gets is unknown, and is taken to change nothing. */
struct height_change x86_height_change(const uint8_t *code, size_t size)
{
	if (matches(code, size, "\xc9")) /* leave */
		return to(0);
	if (matches(code, size, "\x48\x8b\xe5") || matches(code, size, "\x48\x89\xec"))
		return to(WORD); /* mov %rbp, %rsp */
	/* An adapter aligns the stack, and pushes its return address there again. */
	if (matches(code, size, "\x48\x83\xe4?") && pushes_register(code + 4, size - 4))
		return to(HEIGHT_WITHOUT_RETURN);

	if (matches(code, size, "\x48\x83\xec?")) /* sub */
		return by((int8_t)code[3]);
	if (matches(code, size, "\x48\x81\xec????"))
		return by((int32_t)load_u32(code + 3));
	if (matches(code, size, "\x48\x83\xc4?")) /* add */
		return by(-(int8_t)code[3]);
	if (matches(code, size, "\x48\x81\xc4????"))
		return by(-(int64_t)(int32_t)load_u32(code + 3));
	if (matches(code, size, "\x48\x8d\x64\x24?")) /* lea */
		return by(-(int8_t)code[4]);
	if (matches(code, size, "\x48\x8d\xa4\x24????"))
		return by(-(int64_t)(int32_t)load_u32(code + 4));
	return change_by_push_or_pop(code, size);
}

bool x86_jumps_through_table(const uint8_t *code, size_t size)
{
	enum { HAS_INDEX_BYTE = 4, SCALE_8 = 3 };
	size_t at = rex_size(code, size) + 1;

	return size >= at + 2 && code[at] >> 6 != MOD_REGISTER &&
	       (code[at] & 7) == HAS_INDEX_BYTE && code[at + 1] >> 6 == SCALE_8;
}

bool x86_calls_over_jump(const uint8_t *code, size_t size)
{
	enum { JUMP_SIZE = 5 };
	return matches(code, size, "\xe8????\xe9") && load_u32(code + 1) == JUMP_SIZE;
}
