#include "callchain/chain.h"

#include "base/prefix.h"
#include "flow/idioms.h"

static bool is_in_user_mode(const struct perf_sample *sample)
{
	return (sample->misc & MISC_CPUMODE_MASK) == MISC_USER;
}

/* Each mode's frames start where it was interrupted. But --itrace=G leaves out the sample's own
 * address, and starts with its caller. */
static uint64_t callee_of(const struct chain_reader *reader, uint64_t previous)
{
	const struct perf_sample *sample = reader->sample;
	bool is_user = reader->frame.mode == MISC_USER;

	if (reader->lists_calls || (is_user && has_lbr_call_stack(&sample->event->attr)))
		return 0;
	if (!previous && is_user && is_in_user_mode(sample) && reader->frame.address != sample->ip)
		return sample->ip;
	return previous;
}

bool chain_next(struct chain_reader *reader)
{
	struct chain_frame *frame = &reader->frame;
	bool follows_user_frame = frame->address && frame->mode == MISC_USER;

	for (uint64_t previous = frame->address; reader->left; previous = 0) {
		reader->left--;
		frame->address = *reader->next++;
		if (frame->address < CONTEXT_FIRST) {
			reader->lists_calls |= is_estimate_mark(frame->address);
			bool is_no_call = !frame->address || frame->address == TRUNCATION_MARK ||
					  (follows_user_frame && !previous);
			frame->callee = is_no_call ? 0 : callee_of(reader, previous);
			return true;
		}
		frame->mode = chain_mode_after(frame->address);
	}
	return false;
}

/* Linux on x86 has this prefix for the code that interrupts and exceptions enter. */
static bool is_interrupt_entry(const struct mapping *mapping, uint64_t address)
{
	if (!mapping_holds(mapping, address))
		return false;
	const struct symbol *symbol =
		image_symbol_at(mapping->image, mapping_offset(mapping, address));
	return symbol && has_prefix(image_symbol_linkage_name(mapping->image, symbol), "asm_");
}

const uint8_t *frame_code(const struct mapping *mapping, uint64_t address, size_t size)
{
	size_t left = 0;
	/* Asking for code that has no file would have it reported as missing. */
	if (!mapping_holds(mapping, address) ||
	    (!mapping->saved && image_describe(mapping->image)->kind == IMAGE_ANONYMOUS))
		return NULL;
	const uint8_t *code = mapping_code(mapping, address, &left);
	return left >= size ? code : NULL;
}

bool sigreturn_starts_at(const struct mapping *mapping, uint64_t address)
{
	/* It loads the number of rt_sigreturn, and makes the system call. */
	static const uint32_t aarch64[] = { 0xd2801168, 0xd4000001 };
	const uint8_t *code = frame_code(mapping, address, sizeof(aarch64));

	return code &&
	       (!memcmp(code, aarch64, sizeof(aarch64)) || code_ends_signal(mapping, address));
}

/* No call comes before the place of an interrupt or a signal, or before the code that a signal
 * handler returns to. On Arm, that code is in the vdso. */
uint64_t chain_frame_site(struct chain_frame frame, const struct mapping *mapping)
{
	if (!frame.callee)
		return frame.address;
	if (!mapping)
		return frame.address - 1;
	if (frame.mode == MISC_KERNEL)
		return frame.address - !is_interrupt_entry(mapping, frame.callee);
	/* An unwound chain may have the byte before that code. */
	for (uint64_t start = frame.address; start - frame.address < 2; start++)
		if (sigreturn_starts_at(mapping, start))
			return start;
	return frame.address - (image_describe(mapping->image)->kind != IMAGE_VDSO &&
				call_may_end_at(mapping, frame.address));
}

size_t chain_kernel_length(const struct perf_sample *sample)
{
	size_t length = 0;
	while (length < sample->callchain_count && sample->callchain[length] != CONTEXT_USER &&
	       sample->callchain[length] != CONTEXT_USER_DEFERRED)
		length++;
	return length;
}

uint64_t sample_user_ip(const struct perf_sample *sample)
{
	if (is_in_user_mode(sample))
		return sample->ip;
	size_t first = chain_kernel_length(sample) + 1;
	bool has_frame =
		first < sample->callchain_count && sample->callchain[first - 1] == CONTEXT_USER;
	return has_frame ? sample->callchain[first] : 0;
}

bool chain_add_kernel(chain_entries *chain, const struct perf_sample *sample)
{
	size_t length = chain_kernel_length(sample);
	for (size_t at = 0; at < length; at++)
		if (!vec_push(chain, sample->callchain[at]))
			return false;

	bool has_only_ip = !sample->callchain_count && !is_in_user_mode(sample) && sample->ip;
	if (has_only_ip && !(vec_push(chain, CONTEXT_KERNEL) && vec_push(chain, sample->ip)))
		return false;
	return vec_push(chain, CONTEXT_USER);
}

bool chain_add_calls(chain_entries *chain, const struct lbr_call *calls, size_t count)
{
	if (count && !vec_push(chain, calls[0].to))
		return false;
	for (size_t at = 0; at < count; at++)
		if (!vec_push(chain, calls[at].from))
			return false;
	return true;
}
