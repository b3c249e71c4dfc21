#include "pt/encoder.h"

#include <inttypes.h>

#include "pt/packet.h"
#include "support/test.h"

static const struct pt_encoder_config timeless = { .psb_period = 1 << 20 };
static const struct pt_encoder_config timed = {
	.psb_period = 1 << 20, .tsc = true, .mtc = true, .mtc_period = 1, .tsc_per_ctc = 50
};

static struct pt_packet take_packet(const struct text *bytes, size_t *at)
{
	struct pt_packet packet;
	uint8_t item_size = 0;
	assert_int_equal(pt_packet_parse((uint8_t *)bytes->bytes + *at, bytes->size - *at,
					 &item_size, &packet),
			 PT_PARSED);
	*at += packet.size;
	return packet;
}

/* Takes the packets so far, as "name:payload", with the number of outcomes or IP bytes. */
static void expect_packets(struct pt_encoder *encoder, const char *expected)
{
	static const char *const names[PT_TRIG + 1] = {
		[PT_TNT] = "tnt",     [PT_TIP] = "tip",	       [PT_TIP_PGE] = "pge",
		[PT_TIP_PGD] = "pgd", [PT_FUP] = "fup",	       [PT_PSB] = "psb",
		[PT_PSBEND] = "end",  [PT_TSC] = "tsc",	       [PT_TMA] = "tma",
		[PT_MTC] = "mtc",     [PT_CYC] = "cyc",	       [PT_CBR] = "cbr",
		[PT_OVF] = "ovf",     [PT_MODE_EXEC] = "mode",
	};
	AUTO_TEXT struct text text = { 0 };
	pt_encode_flush(encoder);
	for (size_t at = 0; at < encoder->out.size;) {
		struct pt_packet packet = take_packet(&encoder->out, &at);
		text_printf(&text, "%s%s", text.size ? " " : "", names[packet.type]);
		if (packet.payload || packet.type == PT_TNT)
			text_printf(&text, ":%" PRIx64, packet.payload);
		if (packet.type == PT_TNT || packet.type == PT_TMA)
			text_printf(&text, "/%u", packet.extra);
	}
	encoder->out.size = 0;
	assert_string_equal(text_terminated(&text), expected);
}

#define AUTO_ENCODER AUTO(pt_encoder_free)

static struct pt_encoder enabled_at(struct pt_encoder_config config, uint64_t tsc, uint64_t ip)
{
	struct pt_encoder encoder;
	pt_encoder_init(&encoder, &config, tsc);
	pt_encode_enable(&encoder, ip);
	encoder.out.size = 0;
	return encoder;
}

static void a_trace_starts_with_a_psb(void **state)
{
	struct pt_encoder_config config = timed;
	config.bus_ratio = 0x20;
	config.code_32 = true;
	AUTO_ENCODER struct pt_encoder encoder;
	pt_encoder_init(&encoder, &config, 50 * 0x10 + 7);
	pt_encode_enable(&encoder, 0x1000);
	pt_encode_disable(&encoder);
	expect_packets(&encoder, "psb tsc:327 tma:10/7 cbr:20 end mode:2 pge:1000 pgd");
}

static void outcomes_fill_a_tnt_and_precede_a_tip(void **state)
{
	AUTO_ENCODER struct pt_encoder encoder = enabled_at(timeless, 0, 0x1000);
	for (int i = 0; i < 8; i++)
		pt_encode_conditional(&encoder, i % 3 == 0);
	pt_encode_indirect(&encoder, 0x2000);
	expect_packets(&encoder, "tnt:24/6 tnt:2/2 tip:2000");
}

static void only_a_matching_return_is_compressed(void **state)
{
	AUTO_ENCODER struct pt_encoder encoder = enabled_at(timeless, 0, 0x1000);
	pt_encode_call(&encoder, 0x1100);
	pt_encode_call(&encoder, 0x1200);
	pt_encode_call(&encoder, 0x1300);
	pt_encode_return(&encoder, 0x1300);
	pt_encode_return(&encoder, 0x1999);
	pt_encode_return(&encoder, 0x1100);
	expect_packets(&encoder, "tnt:1/1 tip:1999 tip:1100");

	encoder.config.no_return_compression = true;
	pt_encode_call(&encoder, 0x1100);
	pt_encode_return(&encoder, 0x1100);
	expect_packets(&encoder, "tip:1100");
}

static void a_psb_or_an_overflow_forgets_calls_and_the_last_ip(void **state)
{
	AUTO_ENCODER struct pt_encoder encoder = enabled_at(timeless, 0, 0x771000);
	pt_encode_call(&encoder, 0x771100);
	pt_encode_psb(&encoder, 0x772000);
	pt_encode_return(&encoder, 0x771100);
	pt_encode_call(&encoder, 0x771200);
	pt_encode_overflow(&encoder, 0x773000);
	pt_encode_return(&encoder, 0x771200);
	pt_encode_interrupt(&encoder, 0x771204);
	expect_packets(&encoder,
		       "psb mode:1 fup:772000 end tip:1100 ovf fup:773000 tip:1200 fup:1204 pgd");
}

static void time_passes_in_mtcs_and_cycles(void **state)
{
	struct pt_encoder_config config = timed;
	config.cyc = true;
	AUTO_ENCODER struct pt_encoder encoder = enabled_at(config, 90, 0x1000);
	pt_encode_elapse(&encoder, 115);
	pt_encode_leave(&encoder, 0x2000);
	pt_encode_timestamp(&encoder, 0x10000);
	expect_packets(&encoder, "cyc:a mtc:1 cyc:64 mtc:2 cyc:5 pgd:2000 tsc:10000 tma:51e/36");
}

static void any_address_survives_compression(void **state)
{
	AUTO_ENCODER struct pt_encoder encoder = enabled_at(timeless, 0, 0);
	uint64_t seed = 1, last = 0;
	for (int i = 0; i < 10000; i++) {
		uint64_t ip = last ^ random_next(&seed) >> random_below(&seed, 64);
		if (i % 2)
			ip = (int64_t)(ip << 16) >> 16;
		size_t at = encoder.out.size;
		pt_encode_indirect(&encoder, ip);
		struct pt_packet packet = take_packet(&encoder.out, &at);
		assert_int_equal(pt_packet_ip(&packet, last), ip);
		last = ip;
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trace_starts_with_a_psb),
		cmocka_unit_test(outcomes_fill_a_tnt_and_precede_a_tip),
		cmocka_unit_test(only_a_matching_return_is_compressed),
		cmocka_unit_test(a_psb_or_an_overflow_forgets_calls_and_the_last_ip),
		cmocka_unit_test(time_passes_in_mtcs_and_cycles),
		cmocka_unit_test(any_address_survives_compression),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
