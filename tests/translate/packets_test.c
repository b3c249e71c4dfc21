/* The tuned encoding of a log, against the plain encoder. */
#include "support/test.h"

#ifdef __x86_64__
#include "pt/packet.h"
#include "translate/log_format.h"
#include "translate/packets.h"

/* The two cut their TNTs differently, so this spells each outcome and each address. */
static void spell(const struct text *packets, struct text *out)
{
	struct pt_packet packet;
	uint64_t last_ip = 0;
	uint8_t item_size = 0;
	for (size_t at = 0; at < packets->size; at += packet.size) {
		assert_int_equal(pt_packet_parse((const uint8_t *)packets->bytes + at,
						 packets->size - at, &item_size, &packet),
				 PT_PARSED);
		if (packet.type == PT_TIP) {
			last_ip = pt_packet_ip(&packet, last_ip);
			text_printf(out, " %llx\n", (unsigned long long)last_ip);
			continue;
		}
		assert_int_equal(packet.size, 1);
		uint8_t byte = packets->bytes[at];
		for (int bit = 30 - __builtin_clz(byte); bit > 0; bit--)
			text_char(out, byte >> bit & 1 ? 'T' : 'N');
	}
}

static void put_entry(struct text *log, uint64_t address, unsigned tag)
{
	uint64_t entry = address << LOG_TAG_BITS | tag;
	text_bytes(log, &entry, LOG_ENTRY_SIZE);
}

static void make_log(uint64_t *seed, struct text *log, struct pt_encoder *plain)
{
	static const uint64_t bases[] = { 0x400000, 0x7f1234560000, 0x7f1299990000,
					  0xffffffffff600000 };
	uint64_t stack[100], depth = 0, longest_run = 1 << random_below(seed, 9);
	for (int i = 0; i < 2000; i++) {
		for (uint64_t run = random_below(seed, longest_run); run--;) {
			bool taken = random_below(seed, 2);
			text_char(log, (char)taken);
			pt_encode_conditional(plain, taken);
		}
		uint64_t kind = random_below(seed, 16),
			 address = bases[random_below(seed, kind == 15 ? 4 : 3)] +
				   random_below(seed, 1 << 17);
		if (kind < 7 && depth < COUNT_OF(stack)) {
			put_entry(log, stack[depth++] = address, LOG_CALL);
			pt_encode_call(plain, address);
		} else if (kind < 14) {
			address = depth && kind < 13 ? stack[--depth] : address;
			put_entry(log, address, LOG_RETURN);
			pt_encode_return(plain, address);
		} else {
			put_entry(log, address, LOG_INDIRECT);
			pt_encode_indirect(plain, address);
		}
	}
	pt_encode_flush(plain);
}

static void gives_the_same_flow(void **state)
{
	uint64_t seed = 5;
	for (uint64_t round = rounds_or(200); round--;) {
		AUTO_TEXT struct text log = { 0 }, ours = { 0 }, expected = { 0 };
		struct pt_encoder plain, tuned;
		pt_encoder_init(&plain, &(struct pt_encoder_config){ 0 }, 0);
		pt_encoder_init(&tuned, &(struct pt_encoder_config){ 0 }, 0);
		make_log(&seed, &log, &plain);
		size_t size = log.size;
		text_repeat(&log, (char)LOG_EMPTY, 3 * LOG_READ_AHEAD);

		const uint8_t *start = (const uint8_t *)log.bytes;
		struct shadow_stack stack = { 0 };
		assert_ptr_equal(encode_branches(&tuned, &stack, start, start + size),
				 start + size);
		vec_free(&stack.returns);
		spell(&tuned.out, &ours);
		spell(&plain.out, &expected);
		assert_same_lines(text_terminated(&ours), text_terminated(&expected));
		assert_int_equal(tuned.until_psb, -(int64_t)tuned.out.size);
		pt_encoder_free(&plain);
		pt_encoder_free(&tuned);
	}
}
#else
static void gives_the_same_flow(void **state)
{
	skip_test("translation is for x86-64");
}
#endif

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(gives_the_same_flow) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
