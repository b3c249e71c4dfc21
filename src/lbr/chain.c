#include "lbr/chain.h"

static unsigned mode_after(uint64_t marker)
{
	if (marker == CONTEXT_KERNEL)
		return MISC_KERNEL;
	if (marker == CONTEXT_USER)
		return MISC_USER;
	return marker == CONTEXT_HYPERVISOR ? MISC_HYPERVISOR : 0;
}

bool chain_next(struct chain_reader *reader)
{
	while (reader->left) {
		reader->left--;
		reader->frame.address = *reader->next++;
		if (reader->frame.address < CONTEXT_FIRST)
			return true;
		reader->frame.mode = mode_after(reader->frame.address);
	}
	return false;
}

size_t chain_kernel_length(const struct perf_sample *sample)
{
	size_t length = 0;
	while (length < sample->callchain_count && sample->callchain[length] != CONTEXT_USER)
		length++;
	return length;
}

static bool is_in_user_mode(const struct perf_sample *sample)
{
	return (sample->misc & MISC_CPUMODE_MASK) == MISC_USER;
}

uint64_t sample_user_ip(const struct perf_sample *sample)
{
	if (is_in_user_mode(sample))
		return sample->ip;
	size_t first = chain_kernel_length(sample) + 1;
	return first < sample->callchain_count ? sample->callchain[first] : 0;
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
