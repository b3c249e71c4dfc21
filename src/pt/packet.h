/* Intel PT packets, as in the processor manual's chapter on Processor Trace. */
#ifndef PT_PACKET_H
#define PT_PACKET_H

#include "base/core.h"

enum { PT_PSB_SIZE = 16, PT_LONGEST_PACKET = 16, PT_OVF_WORD = 0xf302 };
#define PT_PSB_BYTES "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

/* The comments give `payload`, then `extra`. */
enum pt_packet_type {
	PT_PAD,
	PT_TNT,	    /* outcomes, the oldest highest; how many, which can be 0 in a long TNT */
	PT_TIP,	    /* the IP bytes as sent; enum pt_ip_form */
	PT_TIP_PGE, /* the same */
	PT_TIP_PGD, /* the same */
	PT_FUP,	    /* the same */
	PT_PSB,
	PT_PSBEND,
	PT_TSC,	      /* the low 56 bits of the TSC */
	PT_TMA,	      /* the low 16 bits of the crystal clock; the fast counter */
	PT_MTC,	      /* 8 bits of the crystal clock */
	PT_CYC,	      /* core cycles since the last one */
	PT_CBR,	      /* the core-to-bus ratio, with the reserved byte above it */
	PT_MODE_EXEC, /* PT_EXEC_* */
	PT_MODE_TSX,  /* PT_TSX_* */
	PT_PIP,	      /* CR3 >> 4, with the non-root bit lowest */
	PT_VMCS,      /* its address >> 12 */
	PT_OVF,
	PT_TRACESTOP,
	PT_MNT,	    /* model-specific */
	PT_PTWRITE, /* the operand; its size */
	PT_EXSTOP,
	PT_MWAIT, /* hints, and extensions from bit 32 */
	PT_PWRE,  /* both payload bytes */
	PT_PWRX,  /* all five payload bytes */
	PT_BBP,	  /* the block's type; the size of its items */
	PT_BIP,	  /* the value; the item's id */
	PT_BEP,
	PT_CFE,	 /* the vector; the event's type */
	PT_EVD,	 /* the value; its type */
	PT_TRIG, /* the trigger vector, and the instruction count from bit 8; PT_TRIG_* */
};

enum pt_ip_form {
	PT_IP_SUPPRESSED = 0,
	PT_IP_LOW_16 = 1,
	PT_IP_LOW_32 = 2,
	PT_IP_SIGNED_48 = 3,
	PT_IP_LOW_48 = 4,
	PT_IP_WHOLE = 6,
};

enum { PT_EXEC_LONG = 1, PT_EXEC_32 = 2, PT_EXEC_INTERRUPTS_ON = 4 };
enum { PT_PIP_NON_ROOT = 1 };
enum { PT_TSX_IN = 1, PT_TSX_ABORT = 2 };
enum { PT_TRIG_MULTIPLE = 0x20, PT_TRIG_HAS_COUNT = 0x40, PT_TRIG_HAS_IP = 0x80 };

struct pt_packet {
	uint8_t type; /* enum pt_packet_type */
	uint8_t size;
	bool fup_follows; /* the IP bit of PTWRITE, EXSTOP, BEP, CFE and TRIG */
	uint32_t extra;
	uint64_t payload;
};

enum pt_parse_result { PT_PARSED, PT_INCOMPLETE, PT_INVALID };

/* Parses the packet at @bytes. *@item_size is 0 at the start of a stream; it is 4 or 8 inside a
 * BBP block, where a BIP looks like a TNT. */
enum pt_parse_result pt_packet_parse(const uint8_t *bytes, size_t size, uint8_t *item_size,
				     struct pt_packet *out);

/* The address in an IP packet that is not suppressed. */
uint64_t pt_packet_ip(const struct pt_packet *packet, uint64_t last_ip);

/* The first PSB, or NULL. The packet before a PSB can end in the same pattern, so where that runs
 * longer than a PSB, this gives the last 16 bytes of it that are within @size. */
const uint8_t *pt_find_psb(const uint8_t *bytes, size_t size);
/* The same without vector instructions. */
const uint8_t *pt_find_psb_portable(const uint8_t *bytes, size_t size);

#endif
