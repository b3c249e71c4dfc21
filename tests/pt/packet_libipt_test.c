/* Real hardware's streams, packet for packet against Intel's decoder. */
#include "support/test.h"

#include "pt/packet.h"

#ifdef HAVE_LIBIPT
/* Both libraries have a struct and an enum by these names. */
#define pt_packet ipt_packet
#define pt_packet_type ipt_packet_type
#include <intel-pt.h>
#undef pt_packet
#undef pt_packet_type

#define PACKET(...) ((struct pt_packet){ .size = theirs->size, .type = __VA_ARGS__ })

static struct pt_packet ip_packet(enum pt_packet_type type, const struct ipt_packet *theirs)
{
	return PACKET(type, .payload = theirs->payload.ip.ip, .extra = theirs->payload.ip.ipc);
}

static struct pt_packet mode_packet(const struct ipt_packet *theirs)
{
	const struct pt_packet_mode *mode = &theirs->payload.mode;
	if (mode->leaf == pt_mol_tsx)
		return PACKET(PT_MODE_TSX,
			      .payload = mode->bits.tsx.intx | mode->bits.tsx.abrt << 1);
	return PACKET(PT_MODE_EXEC, .payload = mode->bits.exec.csl | mode->bits.exec.csd << 1);
}

static struct pt_packet in_our_terms(const struct ipt_packet *theirs)
{
	const __typeof__(theirs->payload) *fields = &theirs->payload;

	switch (theirs->type) {
	case ppt_pad:
		return PACKET(PT_PAD);
	case ppt_psb:
		return PACKET(PT_PSB);
	case ppt_psbend:
		return PACKET(PT_PSBEND);
	case ppt_ovf:
		return PACKET(PT_OVF);
	case ppt_tnt_8:
	case ppt_tnt_64:
		return PACKET(PT_TNT, .payload = fields->tnt.payload,
			      .extra = fields->tnt.bit_size);
	case ppt_tip:
		return ip_packet(PT_TIP, theirs);
	case ppt_tip_pge:
		return ip_packet(PT_TIP_PGE, theirs);
	case ppt_tip_pgd:
		return ip_packet(PT_TIP_PGD, theirs);
	case ppt_fup:
		return ip_packet(PT_FUP, theirs);
	case ppt_mode:
		return mode_packet(theirs);
	case ppt_pip:
		return PACKET(PT_PIP, .payload = fields->pip.cr3 >> 4 | fields->pip.nr);
	case ppt_vmcs:
		return PACKET(PT_VMCS, .payload = fields->vmcs.base >> 12);
	case ppt_tsc:
		return PACKET(PT_TSC, .payload = fields->tsc.tsc);
	case ppt_tma:
		return PACKET(PT_TMA, .payload = fields->tma.ctc, .extra = fields->tma.fc);
	case ppt_mtc:
		return PACKET(PT_MTC, .payload = fields->mtc.ctc);
	case ppt_cyc:
		return PACKET(PT_CYC, .payload = fields->cyc.value);
	case ppt_cbr:
		return PACKET(PT_CBR, .payload = fields->cbr.ratio);
	default:
		fail_test("these streams have no packet of libipt's type %d", theirs->type);
	}
}

static void compare_with_libipt(const char *name)
{
	size_t size;
	const uint8_t *bytes = (const uint8_t *)read_file(shared_file(name), &size);
	struct pt_config config = { .size = sizeof(config),
				    .begin = (uint8_t *)bytes,
				    .end = (uint8_t *)bytes + size };
	struct pt_packet_decoder *decoder = pt_pkt_alloc_decoder(&config);
	uint64_t at;
	assert_int_equal(pt_pkt_sync_forward(decoder), 0);
	assert_int_equal(pt_pkt_get_offset(decoder, &at), 0);
	assert_ptr_equal(pt_find_psb(bytes, size), bytes + at);

	struct ipt_packet theirs;
	struct pt_packet ours;
	uint8_t item_size = 0;
	int status;
	for (; (status = pt_pkt_next(decoder, &theirs, sizeof(theirs))) > 0; at += ours.size) {
		struct pt_packet expected = in_our_terms(&theirs);
		assert_int_equal(pt_packet_parse(bytes + at, size - at, &item_size, &ours),
				 PT_PARSED);
		assert_int_equal(ours.type, expected.type);
		assert_int_equal(ours.size, expected.size);
		assert_int_equal(ours.extra, expected.extra);
		/* libipt drops the reserved byte of a CBR. */
		assert_int_equal(ours.type == PT_CBR ? ours.payload & 0xff : ours.payload,
				 expected.payload);
	}
	assert_int_equal(status, -pte_eos);
	assert_int_equal(pt_packet_parse(bytes + at, size - at, &item_size, &ours), PT_INCOMPLETE);
	pt_pkt_free_decoder(decoder);
}
#else
static void compare_with_libipt(const char *name)
{
	skip_test("libipt is not installed");
}
#endif

static void real_streams_parse_as_in_libipt(void **state)
{
	compare_with_libipt("recordings/pt/hello-i386.pt");
	compare_with_libipt("recordings/pt/hello-static.pt");
	compare_with_libipt("recordings/pt/skylake-kernel-cyc.pt");
	compare_with_libipt("recordings/pt/user-no-timing.pt");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(real_streams_parse_as_in_libipt),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
