#include "pt/packet.h"

enum {
	OPCODE_EXTENDED = 0x02,
	MNT_THIRD_BYTE = 0x88,
	LONGEST_CYC = 10,
	FUP_FOLLOWS = 0x80,
	BBP_SMALL_ITEMS = 0x80,
};

/* A packet's header and the little-endian field after it. `header` is 0 for a reserved opcode. */
struct shape {
	uint8_t type, header, field;
};

#define IP_SHAPES(opcode, type)                                                             \
	[(opcode) | PT_IP_SUPPRESSED << 5] = { type, 1, 0 },                                \
					[(opcode) | PT_IP_LOW_16 << 5] = { type, 1, 2 },    \
					[(opcode) | PT_IP_LOW_32 << 5] = { type, 1, 4 },    \
					[(opcode) | PT_IP_SIGNED_48 << 5] = { type, 1, 6 }, \
					[(opcode) | PT_IP_LOW_48 << 5] = { type, 1, 6 },    \
					[(opcode) | PT_IP_WHOLE << 5] = { type, 1, 8 }

/* By the first byte. TNT, CYC and BIP keep data there, so they are not in the table. */
static const struct shape basic_shapes[256] = {
	IP_SHAPES(0x01, PT_TIP_PGD), IP_SHAPES(0x0d, PT_TIP),	      IP_SHAPES(0x11, PT_TIP_PGE),
	IP_SHAPES(0x1d, PT_FUP),     [0x00] = { PT_PAD, 1, 0 },	      [0x19] = { PT_TSC, 1, 7 },
	[0x59] = { PT_MTC, 1, 1 },   [0x99] = { PT_MODE_EXEC, 1, 1 }, [0xd9] = { PT_TRIG, 2, 1 },
};

/* By the byte after OPCODE_EXTENDED. */
static const struct shape extended_shapes[256] = {
	[0x03] = { PT_CBR, 2, 2 },	     [0x12] = { PT_PTWRITE, 2, 4 },
	[0x13] = { PT_CFE, 3, 1 },	     [0x22] = { PT_PWRE, 2, 2 },
	[0x23] = { PT_PSBEND, 2, 0 },	     [0x32] = { PT_PTWRITE, 2, 8 },
	[0x33] = { PT_BEP, 2, 0 },	     [0x43] = { PT_PIP, 2, 6 },
	[0x53] = { PT_EVD, 3, 8 },	     [0x62] = { PT_EXSTOP, 2, 0 },
	[0x63] = { PT_BBP, 2, 1 },	     [0x73] = { PT_TMA, 2, 5 },
	[0x82] = { PT_PSB, PT_PSB_SIZE, 0 }, [0x83] = { PT_TRACESTOP, 2, 0 },
	[0x92] = { PT_PTWRITE, 2, 4 },	     [0xa2] = { PT_PWRX, 2, 5 },
	[0xa3] = { PT_TNT, 2, 6 },	     [0xb2] = { PT_PTWRITE, 2, 8 },
	[0xb3] = { PT_BEP, 2, 0 },	     [0xc2] = { PT_MWAIT, 2, 8 },
	[0xc3] = { PT_MNT, 3, 8 },	     [0xc8] = { PT_VMCS, 2, 5 },
	[0xe2] = { PT_EXSTOP, 2, 0 },	     [0xf3] = { PT_OVF, 2, 0 },
};

/* The packets that can come between a block's items. Any other ends the block. */
static const uint32_t allowed_in_block = 1u << PT_PAD | 1u << PT_BBP | 1u << PT_BIP | 1u << PT_FUP |
					 1u << PT_TSC | 1u << PT_TMA | 1u << PT_MTC | 1u << PT_CYC |
					 1u << PT_CBR | 1u << PT_MNT | 1u << PT_EXSTOP |
					 1u << PT_PWRE | 1u << PT_PWRX | 1u << PT_TRIG;
_Static_assert(PT_TRIG < 32, "a bit for each type");

/* @size bytes, of which the first @width are the value. */
static uint64_t load_field(const uint8_t *bytes, size_t size, size_t width)
{
	if (LIKELY(size >= sizeof(uint64_t)))
		return load_u64(bytes) & (width ? UINT64_MAX >> (64 - 8 * width) : 0);

	uint64_t value = 0;
	while (width--)
		value = value << 8 | bytes[width];
	return value;
}

/* The highest set bit only marks where the outcomes start. */
static void set_outcomes(struct pt_packet *packet, uint64_t marked)
{
	packet->extra = 63 - __builtin_clzll(marked | 1);
	packet->payload = marked & ~(UINT64_MAX << packet->extra);
}

static enum pt_parse_result parse_cyc(const uint8_t *bytes, size_t size, struct pt_packet *out)
{
	uint64_t cycles = bytes[0] >> 3;
	size_t used = 1;

	for (bool continues = bytes[0] & 4; continues; continues = bytes[used++] & 1) {
		if (used == LONGEST_CYC)
			return PT_INVALID;
		if (used == size)
			return PT_INCOMPLETE;
		cycles |= (uint64_t)(bytes[used] >> 1) << (7 * used - 2);
	}
	*out = (struct pt_packet){ .type = PT_CYC, .size = used, .payload = cycles };
	return PT_PARSED;
}

static enum pt_parse_result split_mode(struct pt_packet *packet)
{
	uint64_t leaf = packet->payload >> 5;
	/* Both leaves reserve the state with its two low bits set. */
	if (leaf > 1 || (packet->payload & 3) == 3)
		return PT_INVALID;
	packet->type = leaf ? PT_MODE_TSX : PT_MODE_EXEC;
	packet->payload &=
		leaf ? PT_TSX_IN | PT_TSX_ABORT : PT_EXEC_LONG | PT_EXEC_32 | PT_EXEC_INTERRUPTS_ON;
	return PT_PARSED;
}

/* Moves what shares the field, or sits in the header, to its place in @packet. */
static enum pt_parse_result split_field(const uint8_t *bytes, struct pt_packet *packet)
{
	switch (packet->type) {
	case PT_TIP:
	case PT_TIP_PGE:
	case PT_TIP_PGD:
	case PT_FUP:
		packet->extra = bytes[0] >> 5;
		break;
	case PT_TNT:
		set_outcomes(packet, packet->payload);
		break;
	case PT_MODE_EXEC:
		return split_mode(packet);
	case PT_TMA:
		packet->extra = packet->payload >> 24 & 0x1ff;
		packet->payload &= 0xffff;
		break;
	case PT_PTWRITE:
		packet->extra = packet->size - 2;
		packet->fup_follows = bytes[1] & FUP_FOLLOWS;
		break;
	case PT_EXSTOP:
	case PT_BEP:
		packet->fup_follows = bytes[1] & FUP_FOLLOWS;
		break;
	case PT_BBP:
		packet->extra = packet->payload & BBP_SMALL_ITEMS ? 4 : 8;
		packet->payload &= 0x1f;
		break;
	case PT_BIP:
		packet->extra = bytes[0] >> 3;
		break;
	case PT_CFE:
		packet->extra = bytes[2] & 0x1f;
		packet->fup_follows = bytes[2] & FUP_FOLLOWS;
		break;
	case PT_EVD:
		packet->extra = bytes[2] & 0x3f;
		break;
	case PT_TRIG:
		packet->extra = bytes[1] & (PT_TRIG_MULTIPLE | PT_TRIG_HAS_COUNT | PT_TRIG_HAS_IP);
		packet->fup_follows = bytes[1] & PT_TRIG_HAS_IP;
		break;
	default:
		break;
	}
	return PT_PARSED;
}

/* Checks the fixed bytes that follow a two-byte opcode, as far as there are any. */
static bool opcode_continues_well(uint8_t type, const uint8_t *bytes, size_t size)
{
	if (type == PT_PSB)
		return !memcmp(bytes, PT_PSB_BYTES, min_u64(size, PT_PSB_SIZE));
	return type != PT_MNT || size < 3 || bytes[2] == MNT_THIRD_BYTE;
}

static enum pt_parse_result parse_any(const uint8_t *bytes, size_t size, uint8_t item_size,
				      struct pt_packet *out)
{
	uint8_t first = bytes[0];
	struct shape shape = basic_shapes[first];

	if ((first & 3) == 3)
		return parse_cyc(bytes, size, out);
	if (UNLIKELY(item_size) && (first & 7) == 4) {
		shape = (struct shape){ .type = PT_BIP, .header = 1, .field = item_size };
	} else if (!(first & 1) && first > OPCODE_EXTENDED) {
		*out = (struct pt_packet){ .type = PT_TNT, .size = 1 };
		set_outcomes(out, first >> 1);
		return PT_PARSED;
	} else if (first == OPCODE_EXTENDED) {
		if (size < 2)
			return PT_INCOMPLETE;
		shape = extended_shapes[bytes[1]];
		if (!opcode_continues_well(shape.type, bytes, size))
			return PT_INVALID;
	} else if (shape.type == PT_TRIG && size > 1 && (bytes[1] & PT_TRIG_HAS_COUNT)) {
		shape.field += sizeof(uint16_t);
	}

	if (!shape.header)
		return PT_INVALID;
	if (size < (size_t)shape.header + shape.field)
		return PT_INCOMPLETE;
	*out = (struct pt_packet){
		.type = shape.type,
		.size = shape.header + shape.field,
		.payload = load_field(bytes + shape.header, size - shape.header, shape.field),
	};
	return split_field(bytes, out);
}

enum pt_parse_result pt_packet_parse(const uint8_t *bytes, size_t size, uint8_t *item_size,
				     struct pt_packet *out)
{
	enum pt_parse_result result =
		size ? parse_any(bytes, size, *item_size, out) : PT_INCOMPLETE;
	if (result != PT_PARSED)
		return result;

	if (out->type == PT_BBP)
		*item_size = out->extra;
	else if (!(allowed_in_block >> out->type & 1))
		*item_size = 0;
	return PT_PARSED;
}

uint64_t pt_packet_ip(const struct pt_packet *packet, uint64_t last_ip)
{
	switch (packet->extra) {
	case PT_IP_LOW_16:
		return (last_ip & UINT64_MAX << 16) | packet->payload;
	case PT_IP_LOW_32:
		return (last_ip & UINT64_MAX << 32) | packet->payload;
	case PT_IP_LOW_48:
		return (last_ip & UINT64_MAX << 48) | packet->payload;
	case PT_IP_SIGNED_48:
		return packet->payload >> 47 ? UINT64_MAX << 48 | packet->payload : packet->payload;
	default:
		return packet->payload;
	}
}
