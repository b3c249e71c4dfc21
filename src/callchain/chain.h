/* Reading and making call chains, whether of LBR, frame pointers, unwinding or a trace. They are in
 * the kernel's form: addresses from the innermost out, with a marker before each mode's. An unwound
 * chain repeats the marker where a signal came. */
#ifndef CALLCHAIN_CHAIN_H
#define CALLCHAIN_CHAIN_H

#include "callchain/counts.h"
#include "hindtrace.h"
#include "lbr/call_stack.h"

/* The frames outside one with this in its upper half are an estimate. No code can be at such an
 * address. Its lower half is the age of the estimate in microseconds. */
#define ESTIMATE_MARK UINT64_C(0xe571a7ed00000000)
#define ESTIMATE_NAME "[estimated]"

static inline bool is_estimate_mark(uint64_t address)
{
	return (address ^ ESTIMATE_MARK) <= UINT32_MAX;
}

/* The last frame of a chain whose outer frames are missing. */
#define TRUNCATION_MARK HIND_CHAIN_TRUNCATED
#define TRUNCATION_NAME "[truncated]"

/* NULL for an ordinary address. */
static inline const char *chain_mark_name(uint64_t address)
{
	if (address == TRUNCATION_MARK)
		return TRUNCATION_NAME;
	return is_estimate_mark(address) ? ESTIMATE_NAME : NULL;
}

/* As perf record --call-graph dwarf makes its samples. */
static inline bool has_copied_stack(const struct perf_attr *attr)
{
	return (attr->sample_type & SAMPLE_STACK_USER) && (attr->sample_type & SAMPLE_CALLCHAIN);
}

struct chain_frame {
	uint64_t address;
	unsigned mode; /* MISC_KERNEL, MISC_USER..., or 0 after a marker that we do not know */
	/* The address of the frame before it, if its own may be a return address; or else 0. */
	uint64_t callee;
};

struct chain_reader {
	const struct perf_sample *sample;
	const uint64_t *next;
	size_t left;
	struct chain_frame frame;
	bool lists_calls; /* as LBR gives them: the call instructions, and not what follows them */
};

static inline struct chain_reader chain_reader_of(const struct perf_sample *sample)
{
	return (struct chain_reader){ .sample = sample,
				      .next = sample->callchain,
				      .left = sample->callchain_count,
				      .frame = { .address = 0, .mode = MISC_USER } };
}

/* @marker is at least CONTEXT_FIRST. */
static inline unsigned chain_mode_after(uint64_t marker)
{
	if (marker == CONTEXT_KERNEL)
		return MISC_KERNEL;
	if (marker == CONTEXT_USER)
		return MISC_USER;
	return marker == CONTEXT_HYPERVISOR ? MISC_HYPERVISOR : 0;
}

/* Moves `frame` on. False at the end. */
bool chain_next(struct chain_reader *reader);

/* The address that gives @frame its function, line and inlined calls. For a return address it is
 * the last byte of the call: what follows may be another line, or another function. @mapping holds
 * the frame's own address, or is NULL. */
uint64_t chain_frame_site(struct chain_frame frame, const struct mapping *mapping);

/* The @size bytes of code at @address, or NULL. @mapping need not hold them. */
const uint8_t *frame_code(const struct mapping *mapping, uint64_t address, size_t size);
/* Whether the code that a signal's handler returns to starts there, on x86-64 or aarch64. */
bool sigreturn_starts_at(const struct mapping *mapping, uint64_t address);

/* How many entries come before a user-mode marker: all of them if there is none. */
size_t chain_kernel_length(const struct perf_sample *sample);
/* Where the thread was in user mode, or 0 if @sample does not say. */
uint64_t sample_user_ip(const struct perf_sample *sample);

typedef VEC(uint64_t) chain_entries;

/* These append, and give false when out of memory. */

/* The kernel's frames of @sample, and the user-mode marker. */
MUST_USE bool chain_add_kernel(chain_entries *chain, const struct perf_sample *sample);
/* As in perf: the start of the innermost function, and then each call instruction. */
MUST_USE bool chain_add_calls(chain_entries *chain, const struct lbr_call *calls, size_t count);

#endif
