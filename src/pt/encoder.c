#include "pt/encoder.h"

#include "pt/packet.h"

/* First bytes of packets, as little-endian numbers. */
enum {
	OPCODE_TIP = 0x0d,
	OPCODE_TIP_PGE = 0x11,
	OPCODE_TIP_PGD = 0x01,
	OPCODE_FUP = 0x1d,
	OPCODE_TSC = 0x19,
	OPCODE_MTC = 0x59,
	OPCODE_MODE = 0x99,
	OPCODE_CYC = 0x03,
	OPCODE_CBR = 0x0302,
	OPCODE_PSBEND = 0x2302,
	OPCODE_TMA = 0x7302,
	OPCODE_OVF = 0xf302,
	OPCODE_MNT = 0x88c302,
};

enum { NO_OUTCOMES = 1 };
/* An MTC has eight bits of the clock. */
enum { MOST_SKIPPED_MTCS = 254 };

static const uint64_t half_psb = 0x8202820282028202;

/* Appends the low @size bytes of @bytes. */
static ALWAYS_INLINE void put(struct pt_encoder *encoder, uint64_t bytes, unsigned size)
{
	char *end = text_reserve(&encoder->out, sizeof(bytes));
	if (UNLIKELY(!end))
		return;
	memcpy(end, &bytes, sizeof(bytes));
	encoder->out.size += size;
	encoder->until_psb -= size;
}

static void put_cyc(struct pt_encoder *encoder, uint64_t tsc)
{
	if (tsc <= encoder->last_cyc)
		return;
	uint64_t cycles = tsc - encoder->last_cyc;
	uint64_t rest = cycles >> 5;
	encoder->last_cyc = tsc;
	put(encoder, OPCODE_CYC | (rest ? 4 : 0) | cycles << 3, 1);
	for (; rest; rest >>= 7)
		put(encoder, rest << 1 | (rest > 0x7f), 1);
}

/* Dates the packet that follows. */
static ALWAYS_INLINE void date_packet(struct pt_encoder *encoder, uint64_t tsc)
{
	if (UNLIKELY(encoder->config.cyc))
		put_cyc(encoder, tsc);
}

static ALWAYS_INLINE void put_tnt(struct pt_encoder *encoder, uint64_t tsc)
{
	if (encoder->tnt == NO_OUTCOMES)
		return;
	date_packet(encoder, tsc);
	put(encoder, encoder->tnt << 1, 1);
	encoder->tnt = NO_OUTCOMES;
}

void pt_encode_flush(struct pt_encoder *encoder)
{
	put_tnt(encoder, encoder->now);
}

/* What goes before any packet that has its place in the flow and in time. */
static ALWAYS_INLINE void catch_up(struct pt_encoder *encoder)
{
	put_tnt(encoder, encoder->now);
	date_packet(encoder, encoder->now);
}

static ALWAYS_INLINE void put_ip(struct pt_encoder *encoder, unsigned opcode, uint64_t ip)
{
	uint64_t changed = encoder->whole_ip_next ? UINT64_MAX : ip ^ encoder->last_ip;
	encoder->whole_ip_next = false;
	encoder->last_ip = ip;
	if (LIKELY(!(changed >> 32))) {
		unsigned form = changed >> 16 ? PT_IP_LOW_32 : PT_IP_LOW_16;
		put(encoder, opcode | form << 5 | ip << 8, 1 + 2 * form);
	} else if ((int64_t)(ip << 16) >> 16 == (int64_t)ip) {
		put(encoder, opcode | PT_IP_SIGNED_48 << 5 | ip << 8, 7);
	} else {
		put(encoder, opcode | PT_IP_WHOLE << 5, 1);
		put(encoder, ip, 8);
	}
}

static void put_mode(struct pt_encoder *encoder)
{
	put(encoder, OPCODE_MODE | (encoder->config.code_32 ? PT_EXEC_32 : PT_EXEC_LONG) << 8, 2);
}

static void put_tsc(struct pt_encoder *encoder)
{
	const struct pt_encoder_config *config = &encoder->config;
	if (!config->tsc)
		return;
	put(encoder, OPCODE_TSC | encoder->now << 8, 8);
	if (config->mtc) {
		uint64_t crystal = (uint16_t)(encoder->now / config->tsc_per_ctc);
		uint64_t fast_counter = encoder->now % config->tsc_per_ctc;
		put(encoder, OPCODE_TMA | crystal << 16 | fast_counter << 40, 7);
	}
}

static uint64_t ticks_per_mtc(const struct pt_encoder *encoder)
{
	return (uint64_t)encoder->config.tsc_per_ctc << encoder->config.mtc_period;
}

static void set_clock(struct pt_encoder *encoder, uint64_t tsc)
{
	uint64_t period = ticks_per_mtc(encoder);
	encoder->now = encoder->last_cyc = tsc;
	encoder->next_mtc = encoder->config.mtc ? tsc - tsc % period + period : UINT64_MAX;
}

/* Decoders disagree on what the last IP is after a PSB or an OVF, so the next one is sent whole. */
static void forget_history(struct pt_encoder *encoder)
{
	encoder->whole_ip_next = true;
	encoder->return_depth = 0;
}

void pt_encoder_init(struct pt_encoder *encoder, const struct pt_encoder_config *config,
		     uint64_t tsc)
{
	*encoder = (struct pt_encoder){ .config = *config, .tnt = NO_OUTCOMES };
	encoder->config.mtc &= config->tsc;
	encoder->config.cyc &= config->tsc;
	set_clock(encoder, tsc);
}

void pt_encoder_free(struct pt_encoder *encoder)
{
	text_free(&encoder->out);
}

void pt_encode_psb(struct pt_encoder *encoder, uint64_t ip)
{
	catch_up(encoder);
	encoder->until_psb = encoder->config.psb_period;
	forget_history(encoder);
	put(encoder, half_psb, 8);
	put(encoder, half_psb, 8);
	put_tsc(encoder);
	if (encoder->config.bus_ratio)
		put(encoder, OPCODE_CBR | encoder->config.bus_ratio << 16, 4);
	if (encoder->enabled) {
		put_mode(encoder);
		put_ip(encoder, OPCODE_FUP, ip);
	}
	put(encoder, OPCODE_PSBEND, 2);
}

void pt_encode_psb_at(struct pt_encoder *encoder, uint64_t ip, uint64_t tsc)
{
	catch_up(encoder);
	set_clock(encoder, max_u64(tsc, encoder->now));
	pt_encode_psb(encoder, ip);
}

void pt_encode_enable(struct pt_encoder *encoder, uint64_t ip)
{
	if (pt_encoder_psb_due(encoder))
		pt_encode_psb(encoder, ip);
	if (encoder->whole_ip_next)
		put_mode(encoder);
	catch_up(encoder);
	put_ip(encoder, OPCODE_TIP_PGE, ip);
	encoder->enabled = true;
}

void pt_encode_disable(struct pt_encoder *encoder)
{
	catch_up(encoder);
	put(encoder, OPCODE_TIP_PGD, 1);
	encoder->enabled = false;
}

void pt_encode_leave(struct pt_encoder *encoder, uint64_t target)
{
	catch_up(encoder);
	put_ip(encoder, OPCODE_TIP_PGD, target);
	encoder->enabled = false;
}

void pt_encode_interrupt(struct pt_encoder *encoder, uint64_t ip)
{
	catch_up(encoder);
	put_ip(encoder, OPCODE_FUP, ip);
	pt_encode_disable(encoder);
}

void pt_encode_handler(struct pt_encoder *encoder, uint64_t ip, uint64_t handler)
{
	catch_up(encoder);
	put_ip(encoder, OPCODE_FUP, ip);
	pt_encode_mode(encoder, false);
	put_ip(encoder, OPCODE_TIP, handler);
}

void pt_encode_overflow(struct pt_encoder *encoder, uint64_t ip)
{
	catch_up(encoder);
	put(encoder, OPCODE_OVF, 2);
	forget_history(encoder);
	put_ip(encoder, OPCODE_FUP, ip);
	encoder->enabled = true;
}

void pt_encode_mode(struct pt_encoder *encoder, bool code_32)
{
	if (encoder->config.code_32 == code_32)
		return;
	pt_encode_flush(encoder);
	encoder->config.code_32 = code_32;
	put_mode(encoder);
}

void pt_encode_indirect(struct pt_encoder *encoder, uint64_t target)
{
	catch_up(encoder);
	put_ip(encoder, OPCODE_TIP, target);
}

void pt_encode_return(struct pt_encoder *encoder, uint64_t target)
{
	if (encoder->return_depth && !encoder->config.no_return_compression &&
	    encoder->returns[encoder->return_top % PT_ENCODER_RETURN_DEPTH] == target) {
		encoder->return_top--;
		encoder->return_depth--;
		pt_encode_conditional(encoder, true);
		return;
	}
	/* perf pops a call for a return that is not compressed, and libipt does not. Both follow
	 * if no older call is ever matched. */
	encoder->return_depth = 0;
	pt_encode_indirect(encoder, target);
}

void pt_encode_timestamp(struct pt_encoder *encoder, uint64_t tsc)
{
	catch_up(encoder);
	set_clock(encoder, max_u64(tsc, encoder->now));
	put_tsc(encoder);
}

void pt_encode_due_mtcs(struct pt_encoder *encoder)
{
	uint64_t period = ticks_per_mtc(encoder);
	put_tnt(encoder, encoder->next_mtc);
	for (; encoder->next_mtc <= encoder->now; encoder->next_mtc += period) {
		date_packet(encoder, encoder->next_mtc);
		put(encoder, OPCODE_MTC | encoder->next_mtc / period << 8, 2);
	}
}

void pt_encode_stamp(struct pt_encoder *encoder, uint64_t tsc)
{
	uint64_t period = ticks_per_mtc(encoder);
	if (tsc < encoder->next_mtc)
		return;
	if (tsc - encoder->next_mtc >= MOST_SKIPPED_MTCS * period) {
		pt_encode_timestamp(encoder, tsc);
		return;
	}
	catch_up(encoder);
	set_clock(encoder, tsc);
	put(encoder, OPCODE_MTC | tsc / period << 8, 2);
}

void pt_encode_maintenance(struct pt_encoder *encoder, uint64_t payload)
{
	put(encoder, OPCODE_MNT, 3);
	put(encoder, payload, 8);
}
