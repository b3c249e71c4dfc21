#include "unwind/machine.h"

#include "callchain/chain.h"

#define HAS_CODE(mapping, address, bytes) has_code(mapping, address, bytes, sizeof(bytes) - 1)

static bool has_code(const struct mapping *mapping, uint64_t address, const char *bytes,
		     size_t size)
{
	const uint8_t *code = frame_code(mapping, address, size);
	return code && !memcmp(code, bytes, size);
}

static bool x86_sets_fp(const struct mapping *mapping, uint64_t address)
{
	return HAS_CODE(mapping, address, "\x48\x89\xe5") ||
	       HAS_CODE(mapping, address, "\x48\x8b\xec");
}

static enum frame_stage x86_place_of(const struct mapping *mapping, uint64_t address)
{
	bool starts = HAS_CODE(mapping, address, "\xf3\x0f\x1e\xfa") || /* endbr64 */
		      (HAS_CODE(mapping, address, "\x55") && x86_sets_fp(mapping, address + 1));
	bool leaves = HAS_CODE(mapping, address, "\xc3") || HAS_CODE(mapping, address, "\xc2") ||
		      HAS_CODE(mapping, address, "\xff\x25"); /* the jump of a PLT stub */

	/* _init and _fini, whose first instruction mostly takes a page fault. */
	starts |= HAS_CODE(mapping, address, "\x48\x83\xec\x08\x48\x8b\x05") ||
		  HAS_CODE(mapping, address, "\x48\x83\xec\x08\x48\x83\xc4\x08\xc3");

	if (starts || leaves)
		return CODE_WITHOUT_FRAME;
	if (HAS_CODE(mapping, address - 1, "\x55") && x86_sets_fp(mapping, address))
		return CODE_AFTER_FP_SAVED;
	return HAS_CODE(mapping, address - 2, "\x0f\x05") ? CODE_AFTER_SYSCALL : CODE_IN_BODY;
}

static uint64_t x86_call_target(const struct mapping *mapping, uint64_t return_address)
{
	enum { CALL = 0xe8, CALL_SIZE = 5 };
	const uint8_t *code = frame_code(mapping, return_address - CALL_SIZE, CALL_SIZE);
	return code && *code == CALL ? return_address + (int32_t)load_u32(code + 1) : 0;
}

static const uint8_t x86_sampled[] = {
	0,	     3,		  2,	       1,	    4,		 5,
	6,	     7,		  REGISTER_PC, NO_REGISTER, NO_REGISTER, NO_REGISTER,
	NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, 8,		 9,
	10,	     11,	  12,	       13,	    14,		 15,
};
static const uint8_t x86_in_signal_context[] = { 8, 9, 10, 11, 12, 13, 14, 15,	       5,
						 4, 6, 3,  1,  0,  2,  7,  REGISTER_PC };

static const struct unwind_machine x86_64 = {
	.sp = 7,
	.fp = 6,
	.link = NO_REGISTER,
	.address_mask = UINT64_MAX,
	.sampled = x86_sampled,
	.sampled_count = COUNT_OF(x86_sampled),
	.in_signal_context = x86_in_signal_context,
	.signal_context_count = COUNT_OF(x86_in_signal_context),
	.signal_context_offset = 40, /* of uc_mcontext */
	.sigreturn_offsets = { 0, 7, 9 },
	.place_of = x86_place_of,
	.call_target = x86_call_target,
};

static uint32_t arm_instruction(const struct mapping *mapping, uint64_t address)
{
	const uint8_t *code = frame_code(mapping, address, sizeof(uint32_t));
	return code ? load_u32(code) : 0;
}

static enum frame_stage arm_place_of(const struct mapping *mapping, uint64_t address)
{
	const uint32_t ret = 0xd65f03c0, bti_c = 0xd503245f, paciasp = 0xd503233f,
		       br_x17 = 0xd61f0220;
	enum { STUB_SIZE = 16 }; /* a PLT stub ends in that jump */
	uint32_t here = arm_instruction(mapping, address);

	bool is_stub = arm_instruction(mapping, (address | (STUB_SIZE - 1)) - 3) == br_x17;
	return here == ret || here == bti_c || here == paciasp || is_stub ? CODE_WITHOUT_FRAME
									  : CODE_IN_BODY;
}

static uint64_t arm_call_target(const struct mapping *mapping, uint64_t return_address)
{
	enum { BL = 0x25, OPERAND_BITS = 26 };
	uint64_t call = return_address - sizeof(uint32_t);
	uint32_t code = arm_instruction(mapping, call);

	/* The operand is a signed number of instructions. */
	return code >> OPERAND_BITS == BL ? call + ((int32_t)(code << 6) >> 4) : 0;
}

/* All three orders agree. 46 is the length of SVE's vectors, which sizes some frames. */
static const uint8_t arm_registers[] = { 0,  1,	 2,  3,	 4,  5,	 6,  7,	 8,  9,	 10, 11,
					 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
					 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
					 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46 };

static const struct unwind_machine aarch64 = {
	.sp = 31,
	.fp = 29,
	.link = 30,
	.address_mask = (UINT64_C(1) << 48) - 1,
	.sampled = arm_registers,
	.sampled_count = COUNT_OF(arm_registers),
	.in_signal_context = arm_registers,
	.signal_context_count = REGISTER_PC + 1,
	.signal_context_offset = 128 + 176 + 8, /* siginfo, up to uc_mcontext, and fault_address */
	.sigreturn_offsets = { 0, 4, 8 },
	.place_of = arm_place_of,
	.call_target = arm_call_target,
};

static bool samples_register(const struct unwind_machine *machine, uint64_t mask, unsigned number)
{
	const uint8_t *place = memchr(machine->sampled, (int)number, machine->sampled_count);
	return place && (mask >> (place - machine->sampled) & 1);
}

const struct unwind_machine *unwind_machine_of(const struct perf_header *header,
					       const struct perf_event *event)
{
	uint64_t mask = event->attr.sample_regs_user;
	const struct unwind_machine *machine = NULL;

	/* A recorder that was killed has not named the machine, but x86 has no register 31. */
	if (!header->arch || !*header->arch)
		machine = mask >> aarch64.sp & 1 ? &aarch64 : &x86_64;
	else if (!strcmp(header->arch, "x86_64"))
		machine = &x86_64;
	else if (!strcmp(header->arch, "aarch64") || !strcmp(header->arch, "arm64"))
		machine = &aarch64;

	bool is_usable = machine && !header->swapped && has_copied_stack(&event->attr) &&
			 samples_register(machine, mask, machine->sp) &&
			 samples_register(machine, mask, REGISTER_PC);
	return is_usable ? machine : NULL;
}
