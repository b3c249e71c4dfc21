/* A trace unit in software: turns branches and the passing of time into PT packets.
 *
 * Packets collect in `out`, which always ends at a packet boundary; the caller may take bytes from
 * it at any time, and checks `out.failed`. Direct jumps need no call here. */
#ifndef PT_ENCODER_H
#define PT_ENCODER_H

#include "base/text.h"
#include "pt/config.h"

enum { PT_ENCODER_RETURN_DEPTH = 64, PT_SHORT_TNT_BITS = 6 };

struct pt_encoder_config {
	uint32_t psb_period;  /* in bytes */
	bool tsc;	      /* without it there are no timing packets at all */
	bool mtc, cyc;	      /* the core runs at the TSC's rate, so a cycle is a tick */
	uint8_t mtc_period;   /* an MTC every 2^this crystal ticks */
	uint16_t tsc_per_ctc; /* 1 to 512, if `mtc` */
	uint8_t bus_ratio;    /* for CBR; 0 sends none */
	bool no_return_compression;
	bool code_32;
};

struct pt_encoder {
	uint64_t now;	   /* the TSC */
	uint64_t next_mtc; /* UINT64_MAX if there are none */
	uint32_t tnt;	   /* unsent outcomes below a leading 1 */
	uint32_t return_top, return_depth;
	bool enabled;
	bool whole_ip_next;
	int64_t until_psb; /* in bytes */
	uint64_t last_ip, last_cyc;
	struct text out;
	struct pt_encoder_config config;
	uint64_t returns[PT_ENCODER_RETURN_DEPTH];
};

/* Tracing starts disabled, with a PSB due. */
void pt_encoder_init(struct pt_encoder *encoder, const struct pt_encoder_config *config,
		     uint64_t tsc);
void pt_encoder_free(struct pt_encoder *encoder);

/* Sends the outcomes that wait for their TNT to fill. */
void pt_encode_flush(struct pt_encoder *encoder);

/* A PSB+. @ip is the next instruction, and is ignored while tracing is disabled. */
void pt_encode_psb(struct pt_encoder *encoder, uint64_t ip);

/* The same, after the clock has been set to @tsc, if that is later, with no packet of its own. */
void pt_encode_psb_at(struct pt_encoder *encoder, uint64_t ip, uint64_t tsc);

static inline bool pt_encoder_psb_due(const struct pt_encoder *encoder)
{
	return encoder->until_psb <= 0;
}

/* Tracing starts at @ip, after a PSB+ if one is due. */
void pt_encode_enable(struct pt_encoder *encoder, uint64_t ip);
/* A far branch, such as a system call, ends tracing. */
void pt_encode_disable(struct pt_encoder *encoder);
/* A near branch to @target, which is not traced, ends tracing. */
void pt_encode_leave(struct pt_encoder *encoder, uint64_t target);
/* An interrupt or a fault ends tracing before the instruction at @ip has run. */
void pt_encode_interrupt(struct pt_encoder *encoder, uint64_t ip);
/* The same, but its @handler is traced too, and is 64-bit code. */
void pt_encode_handler(struct pt_encoder *encoder, uint64_t ip, uint64_t handler);
/* Packets were lost, and tracing resumes at @ip. */
void pt_encode_overflow(struct pt_encoder *encoder, uint64_t ip);

/* The far branch that comes next leads to code of this width. */
void pt_encode_mode(struct pt_encoder *encoder, bool code_32);

/* An indirect jump or call, or a far branch that stays in traced code. */
void pt_encode_indirect(struct pt_encoder *encoder, uint64_t target);

/* Sets the clock to @tsc, if that is later, and says so exactly, with no MTCs for the time
 * between. */
void pt_encode_timestamp(struct pt_encoder *encoder, uint64_t tsc);
/* The same to within an MTC period, in one packet that is most often an MTC. Needs `mtc`. */
void pt_encode_stamp(struct pt_encoder *encoder, uint64_t tsc);
void pt_encode_maintenance(struct pt_encoder *encoder, uint64_t payload);
/* For pt_encode_elapse(). */
void pt_encode_due_mtcs(struct pt_encoder *encoder);

static inline void pt_encode_elapse(struct pt_encoder *encoder, uint64_t ticks)
{
	encoder->now += ticks;
	if (UNLIKELY(encoder->now >= encoder->next_mtc))
		pt_encode_due_mtcs(encoder);
}

static inline void pt_encode_conditional(struct pt_encoder *encoder, bool taken)
{
	encoder->tnt = encoder->tnt << 1 | taken;
	if (encoder->tnt >> PT_SHORT_TNT_BITS)
		pt_encode_flush(encoder);
}

/* Every near call, except a direct one to the very next instruction. An indirect call also needs
 * pt_encode_indirect(). */
static inline void pt_encode_call(struct pt_encoder *encoder, uint64_t return_address)
{
	encoder->returns[++encoder->return_top % PT_ENCODER_RETURN_DEPTH] = return_address;
	encoder->return_depth += encoder->return_depth < PT_ENCODER_RETURN_DEPTH;
}

void pt_encode_return(struct pt_encoder *encoder, uint64_t target);

#endif
