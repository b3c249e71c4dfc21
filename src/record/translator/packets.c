/* It does what pt_encode_conditional(), pt_encode_call(), pt_encode_return() and
 * pt_encode_indirect() would, but eight outcomes at a time, and with the state in registers. */
#include "record/translator/packets.h"

#include "record/translator/log_format.h"

enum { OUTCOMES_AT_ONCE = 8 * PT_SHORT_TNT_BITS, STEP = 4 << 10 };
/* A TIP with 16, 32 or 48 bits of its address. */
enum { TIP_16 = 0x2d, TIP_FORM = 0x20 };

static const uint64_t low_bits = 0x0101010101010101;

/* One bit for each byte, the first byte's highest. */
static ALWAYS_INLINE uint64_t gather_outcomes(uint64_t bytes)
{
	return (bytes & low_bits) * 0x8040201008040201 >> 56;
}

/* Writes short TNTs for the @count outcomes in @bits, of which the highest is the oldest. Only the
 * first packet can be less than full, so that no bits need to be aligned. */
static ALWAYS_INLINE uint8_t *put_outcomes(uint8_t *out, uint64_t bits, unsigned count)
{
	bits = (bits & 0xffffff) | (bits & 0xffffff000000) << 8;
	bits = (bits & 0x00000fff00000fff) | (bits & 0x00fff00000fff000) << 4;
	bits = (bits & 0x003f003f003f003f) << 1 | (bits & 0x0fc00fc00fc00fc0) << 3;
	/* This gives 0 packets for no outcomes, and what is written then does not count. */
	unsigned packets = (count + PT_SHORT_TNT_BITS - 1) * 43 >> 8;
	unsigned in_first = count + PT_SHORT_TNT_BITS - packets * PT_SHORT_TNT_BITS;
	uint64_t bytes = __builtin_bswap64(bits) >> (-8 * packets & 63);
	bytes |= low_bits << 15 | 2U << in_first;
	memcpy(out, &bytes, sizeof(bytes));
	return out + packets;
}

static ALWAYS_INLINE uint8_t *put_tip(uint8_t *out, uint64_t target, uint64_t last_ip)
{
	uint64_t changed = target ^ last_ip;
	unsigned wider = (changed >> 16 != 0) + (changed >> 32 != 0);
	uint64_t bytes = (TIP_16 + wider * TIP_FORM) | target << 8;
	memcpy(out, &bytes, sizeof(bytes));
	return out + 3 + 2 * wider;
}

/* Until @end is passed, or there is an entry of another kind. */
static const uint8_t *encode_step(struct pt_encoder *encoder, const uint8_t *log,
				  const uint8_t *end)
{
	/* No entry makes more than twice its size, but for outcomes that came before it. */
	uint8_t *start = (uint8_t *)text_reserve(&encoder->out, 2 * STEP + 64), *out = start;
	if (!start)
		return end;
	uint64_t bits = 0, last_ip = encoder->whole_ip_next ? UINT64_MAX : encoder->last_ip;
	uint64_t *returns = encoder->returns;
	unsigned count = 0, top = encoder->return_top, depth = encoder->return_depth;

	while (log < end) {
		uint64_t bytes = load_u64(log), others = bytes & ~low_bits;
		unsigned outcomes = 8;
		if (others)
			outcomes = __builtin_ctzll(others) / 8;
		bits = (bits << 8 | gather_outcomes(bytes)) >> (8 - outcomes);
		count += outcomes;
		log += outcomes;
		if (count >= OUTCOMES_AT_ONCE) {
			count -= OUTCOMES_AT_ONCE;
			out = put_outcomes(out, bits >> count, OUTCOMES_AT_ONCE);
			bits &= (1ULL << count) - 1;
		}
		if (!others)
			continue;

		uint64_t entry = load_u64(log), address = log_entry_value(entry);
		unsigned tag = entry & LOG_TAG_MASK;
		if (tag > LOG_INDIRECT || tag < LOG_CALL || (address >> 47 && tag != LOG_CALL))
			break;
		log += LOG_ENTRY_SIZE;
		if (tag == LOG_CALL) {
			returns[++top % PT_ENCODER_RETURN_DEPTH] = address;
			depth += depth < PT_ENCODER_RETURN_DEPTH;
		} else if (tag == LOG_RETURN && depth &&
			   returns[top % PT_ENCODER_RETURN_DEPTH] == address) {
			top--;
			depth--;
			bits = bits << 1 | 1;
			count++;
		} else {
			depth = tag == LOG_RETURN ? 0 : depth;
			out = put_tip(put_outcomes(out, bits, count), address, last_ip);
			last_ip = address;
			bits = count = 0;
		}
	}
	out = put_outcomes(out, bits, count);

	encoder->out.size += out - start;
	encoder->until_psb -= out - start;
	encoder->whole_ip_next = last_ip == UINT64_MAX;
	encoder->last_ip = last_ip;
	encoder->return_top = top;
	encoder->return_depth = depth;
	return log;
}

const uint8_t *encode_branches(struct pt_encoder *encoder, const uint8_t *log, const uint8_t *end)
{
	while (log < end) {
		const uint8_t *step_end = end - log > STEP ? log + STEP : end;
		log = encode_step(encoder, log, step_end);
		if (log >= step_end)
			continue;
		unsigned tag = *log & LOG_TAG_MASK;
		if (tag != LOG_RETURN && tag != LOG_INDIRECT)
			break;
		/* A target that needs more than 48 bits. */
		encoder->return_depth = tag == LOG_RETURN ? 0 : encoder->return_depth;
		pt_encode_indirect(encoder, log_entry_value(load_u64(log)));
		log += LOG_ENTRY_SIZE;
	}
	return log;
}
