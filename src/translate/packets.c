/* It does what pt_encode_conditional(), pt_encode_call(), pt_encode_return() and
 * pt_encode_indirect() would, but many outcomes at a time, and with the state in registers.
 *
 * Where an entry starts depends on the one before it. Loading each to find the next would leave the
 * processor waiting, so 64 bytes are first turned into two masks, and entries found in those. */
#include "translate/packets.h"

#include <emmintrin.h>

#include "translate/log_format.h"

enum { OUTCOMES_AT_ONCE = 8 * PT_SHORT_TNT_BITS, STEP = 4 << 10, PREFETCH_DISTANCE = 2 << 10 };
/* A TIP with 16, 32 or 48 bits of its address. */
enum { TIP_16 = 0x2d, TIP_FORM = 0x20 };

struct log_masks {
	uint64_t others;   /* bit N: byte N is neither 0 nor 1 */
	uint64_t outcomes; /* the low bit of each byte, the first byte's highest */
};

struct packet_writer {
	uint8_t *out;
	uint64_t bits; /* outcomes that are not written yet; the highest is the oldest */
	uint64_t count;
};

static ALWAYS_INLINE uint64_t reverse_bits(uint64_t bits)
{
	bits = (bits >> 1 & 0x5555555555555555) | (bits & 0x5555555555555555) << 1;
	bits = (bits >> 2 & 0x3333333333333333) | (bits & 0x3333333333333333) << 2;
	bits = (bits >> 4 & 0x0f0f0f0f0f0f0f0f) | (bits & 0x0f0f0f0f0f0f0f0f) << 4;
	return __builtin_bswap64(bits);
}

static ALWAYS_INLINE struct log_masks read_masks(const uint8_t *log)
{
	struct log_masks masks = { 0 };
#pragma GCC unroll 4
	for (unsigned at = 0; at < LOG_READ_AHEAD; at += sizeof(__m128i)) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)(log + at));
		masks.others |= (uint64_t)(uint32_t)_mm_movemask_epi8(
					_mm_adds_epu8(bytes, _mm_set1_epi8(126)))
				<< at;
		masks.outcomes |= (uint64_t)(uint32_t)_mm_movemask_epi8(_mm_slli_epi64(bytes, 7))
				  << at;
	}
	masks.outcomes = reverse_bits(masks.outcomes);
	return masks;
}

/* Writes short TNTs for up to OUTCOMES_AT_ONCE. Only the first packet can be less than full, so
 * that no bits need to be aligned. */
static ALWAYS_INLINE uint8_t *put_outcomes(uint8_t *out, uint64_t bits, unsigned count)
{
	bits = (bits & 0xffffff) | (bits & 0xffffff000000) << 8;
	bits = (bits & 0x00000fff00000fff) | (bits & 0x00fff00000fff000) << 4;
	bits = (bits & 0x003f003f003f003f) << 1 | (bits & 0x0fc00fc00fc00fc0) << 3;
	/* This gives 0 packets for no outcomes, and what is written then does not count. */
	unsigned packets = (count + PT_SHORT_TNT_BITS - 1) * 43 >> 8;
	unsigned in_first = count + PT_SHORT_TNT_BITS - packets * PT_SHORT_TNT_BITS;
	uint64_t bytes = __builtin_bswap64(bits) >> (-8 * packets & 63);
	bytes |= 0x8080808080808000 | 2U << in_first;
	memcpy(out, &bytes, sizeof(bytes));
	return out + packets;
}

/* Takes the @count highest bits of @outcomes. It leaves room for one more. */
static ALWAYS_INLINE void add_outcomes(struct packet_writer *writer, uint64_t outcomes,
				       uint64_t count)
{
	while (UNLIKELY(writer->count + count >= OUTCOMES_AT_ONCE)) {
		uint64_t taken = OUTCOMES_AT_ONCE - writer->count;
		writer->out = put_outcomes(writer->out,
					   writer->bits << taken | outcomes >> 1 >> (63 - taken),
					   OUTCOMES_AT_ONCE);
		writer->bits = writer->count = 0;
		outcomes <<= taken;
		count -= taken;
	}
	writer->bits = writer->bits << count | outcomes >> 1 >> (63 - count);
	writer->count += count;
}

static ALWAYS_INLINE void put_tip(struct packet_writer *writer, uint64_t target, uint64_t last_ip)
{
	uint8_t *out = put_outcomes(writer->out, writer->bits, writer->count);
	uint64_t changed = target ^ last_ip;
	uint64_t wider = (uint64_t)(changed > UINT16_MAX) + (changed > UINT32_MAX);
	uint64_t bytes = (TIP_16 + wider * TIP_FORM) | target << 8;
	memcpy(out, &bytes, sizeof(bytes));
	*writer = (struct packet_writer){ .out = out + 3 + 2 * wider };
}

/* Until @end is passed, or there is an entry of another kind. */
static ALWAYS_INLINE const uint8_t *encode_step(struct pt_encoder *encoder,
						struct shadow_stack *stack, const uint8_t *log,
						const uint8_t *end)
{
	/* No entry makes more than twice its size, but for outcomes that came before it. */
	uint8_t *start = (uint8_t *)text_reserve(&encoder->out, 2 * (STEP + 2 * LOG_READ_AHEAD));
	uint64_t *open = shadow_stack_top(stack, (STEP + 2 * LOG_READ_AHEAD) / LOG_ENTRY_SIZE);
	encoder->out.failed |= !open;
	if (!start || !open)
		return end;
	struct packet_writer writer = { .out = start };
	uint64_t last_ip = encoder->whole_ip_next ? UINT64_MAX : encoder->last_ip;
	uint32_t top = encoder->return_top, depth = encoder->return_depth;

	while (log < end) {
		/* It comes from another core, and is about to be cleared. */
		__asm__("prefetchw %0" : : "m"(log[PREFETCH_DISTANCE]));
		struct log_masks masks = read_masks(log);
		uint64_t done = 0;
		while (masks.others) {
			uint64_t at = (unsigned)__builtin_ctzll(masks.others);
			masks.others &= UINT64_MAX << LOG_ENTRY_SIZE << at;
			add_outcomes(&writer, masks.outcomes << done, at - done);
			done = at + LOG_ENTRY_SIZE;

			uint64_t entry = load_u64(log + at), address = log_entry_value(entry);
			unsigned tag = entry & LOG_TAG_MASK;
			if (tag == LOG_CALL) {
				encoder->returns[++top % PT_ENCODER_RETURN_DEPTH] = address;
				depth += depth < PT_ENCODER_RETURN_DEPTH;
				*++open = address;
			} else if (tag == LOG_RETURN && depth &&
				   encoder->returns[top % PT_ENCODER_RETURN_DEPTH] == address) {
				top--;
				depth--;
				open--;
				writer.bits = writer.bits << 1 | 1;
				writer.count++;
			} else if (LIKELY((tag == LOG_INDIRECT || tag == LOG_RETURN) &&
					  !(address >> 47))) {
				if (UNLIKELY(tag == LOG_RETURN)) {
					depth = 0;
					open = *open == address && address > SHADOW_JUMP
						       ? open - 1
						       : shadow_stack_return(stack, open, address);
				}
				put_tip(&writer, address, last_ip);
				last_ip = address;
			} else {
				log += at;
				goto stop;
			}
		}
		if (done < LOG_READ_AHEAD)
			add_outcomes(&writer, masks.outcomes << done, LOG_READ_AHEAD - done);
		log += max_u64(done, LOG_READ_AHEAD);
	}
stop:;
	size_t size = put_outcomes(writer.out, writer.bits, writer.count) - start;
	encoder->out.size += size;
	encoder->until_psb -= (int64_t)size;
	encoder->whole_ip_next = last_ip == UINT64_MAX;
	encoder->last_ip = last_ip;
	encoder->return_top = top;
	encoder->return_depth = depth;
	stack->returns.count = open + 1 - stack->returns.items;
	return log;
}

/* Nearly every step shifts by a variable, which these instructions do quicker. */
__attribute__((target("bmi,bmi2"))) static const uint8_t *
encode_step_with_bmi(struct pt_encoder *encoder, struct shadow_stack *stack, const uint8_t *log,
		     const uint8_t *end)
{
	return encode_step(encoder, stack, log, end);
}

const uint8_t *encode_branches(struct pt_encoder *encoder, struct shadow_stack *stack,
			       const uint8_t *log, const uint8_t *end)
{
	while (log < end) {
		const uint8_t *step_end = end - log > STEP ? log + STEP : end;
		log = __builtin_cpu_supports("bmi2")
			      ? encode_step_with_bmi(encoder, stack, log, step_end)
			      : encode_step(encoder, stack, log, step_end);
		if (log >= step_end)
			continue;
		unsigned tag = *log & LOG_TAG_MASK;
		if (tag != LOG_RETURN && tag != LOG_INDIRECT)
			break;
		/* A target that needs more than 48 bits. */
		encoder->return_depth = tag == LOG_RETURN ? 0 : encoder->return_depth;
		stack->is_lost |= tag == LOG_RETURN;
		pt_encode_indirect(encoder, log_entry_value(load_u64(log)));
		log += LOG_ENTRY_SIZE;
	}
	return log;
}
