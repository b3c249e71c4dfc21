#include "support/test.h"

#include "pt/packet_text.h"

struct bytes {
	uint8_t at[64];
	size_t size;
};

static struct bytes from_hex(const char *hex)
{
	struct bytes bytes = { 0 };
	for (char *end; *hex; hex = end)
		bytes.at[bytes.size++] = (uint8_t)strtoul(hex, &end, 16);
	return bytes;
}

/* Parses from a copy of exactly @size bytes, so that the sanitizer sees any read past them. */
static enum pt_parse_result parse(const uint8_t *bytes, size_t size, struct pt_packet *out)
{
	AUTO_FREE uint8_t *copy = malloc(size + 1);
	assert_non_null(copy);
	memcpy(copy + 1, bytes, size);
	uint8_t item_size = 0;
	return pt_packet_parse(copy + 1, size, &item_size, out);
}

static const struct {
	const char *hex, *text;
} packets[] = {
	{ "00", "PAD" },
	{ "04", "TNT N (1)" },
	{ "06", "TNT T (1)" },
	{ "b2", "TNT NTTNNT (6)" },
	{ "02 a3 06 01 00 00 00 00", "TNT NNNNNTTN (8)" },
	{ "02 a3 01 00 00 00 00 c0", "TNT TNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNNT (47)" },
	{ "02 a3 01 00 00 00 00 00", "TNT  (0)" },
	{ "02 a3 00 00 00 00 00 00", "TNT  (0)" },
	{ "0d", "TIP no ip" },
	{ "2d 01 02", "TIP 0x201" },
	{ "4d 01 02 03 04", "TIP 0x4030201" },
	{ "6d 01 02 03 04 05 86", "TIP 0x860504030201" },
	{ "8d 01 02 03 04 05 06", "TIP 0x60504030201" },
	{ "cd 01 02 03 04 05 06 07 08", "TIP 0x807060504030201" },
	{ "31 34 12", "TIP.PGE 0x1234" },
	{ "01", "TIP.PGD no ip" },
	{ "5d 78 56 34 12", "FUP 0x12345678" },
	{ "02 82 02 82 02 82 02 82 02 82 02 82 02 82 02 82", "PSB" },
	{ "02 23", "PSBEND" },
	{ "19 01 02 03 04 05 06 07", "TSC 0x7060504030201" },
	{ "02 73 34 12 00 80 01", "TMA CTC 0x1234 FC 0x180" },
	{ "59 fe", "MTC 0xfe" },
	{ "fb", "CYC 0x1f" },
	{ "0f 02", "CYC 0x21" },
	{ "ff ff ff ff ff ff ff ff ff 0e", "CYC 0xffffffffffffffff" },
	{ "02 03 1c 00", "CBR 0x1c" },
	{ "99 00", "MODE.Exec IF:0 16" },
	{ "99 02", "MODE.Exec IF:0 32" },
	{ "99 05", "MODE.Exec IF:1 64" },
	{ "99 21", "MODE.TSX TXAbort:0 InTX:1" },
	{ "99 22", "MODE.TSX TXAbort:1 InTX:0" },
	{ "02 43 03 04 06 08 0a 0c", "PIP 0x60504030201 (NR=1)" },
	{ "02 c8 01 02 03 04 05", "VMCS 0x504030201" },
	{ "02 f3", "OVF" },
	{ "02 83", "TraceSTOP" },
	{ "02 c3 88 01 02 03 04 05 06 07 08", "MNT 0x807060504030201" },
	{ "02 12 01 02 03 04", "PTWRITE 0x4030201 IP:0" },
	{ "02 b2 01 02 03 04 05 06 07 08", "PTWRITE 0x807060504030201 IP:1" },
	{ "02 62", "EXSTOP IP:0" },
	{ "02 e2", "EXSTOP IP:1" },
	{ "02 c2 20 00 00 00 01 00 00 00", "MWAIT 0x100000020 Hints 0x20 Extensions 0x1" },
	{ "02 22 80 21", "PWRE 0x2180 HW:1 CState:2 Sub-CState:1" },
	{ "02 a2 36 04 00 00 00", "PWRX 0x436 Last CState:3 Deepest CState:6 Wake Reason 0x4" },
	{ "02 63 04", "BBP SZ 8-byte Type 0x4" },
	{ "02 63 91", "BBP SZ 4-byte Type 0x11" },
	{ "02 33", "BEP IP:0" },
	{ "02 b3", "BEP IP:1" },
	{ "02 13 81 0e", "CFE IP:1 Type 0x01 Vector 0xe" },
	{ "02 53 02 01 02 03 04 05 06 07 08", "EVD Type 0x02 Payload 0x807060504030201" },
	{ "d9 80 05", "TRIG IP:1 Multiple:0 Vector 0x5" },
	{ "d9 60 81 34 12", "TRIG IP:0 Multiple:1 Vector 0x81 Count 0x1234" },
};

static void every_packet_has_its_size_and_text(void **state)
{
	for (size_t i = 0; i < COUNT_OF(packets); i++) {
		struct bytes bytes = from_hex(packets[i].hex);
		memset(bytes.at + bytes.size, 0xff, PT_LONGEST_PACKET);

		for (size_t size = bytes.size; size < bytes.size + PT_LONGEST_PACKET; size++) {
			struct pt_packet packet;
			AUTO_TEXT struct text text = { 0 };
			assert_int_equal(parse(bytes.at, size, &packet), PT_PARSED);
			pt_packet_describe(&text, &packet);
			assert_string_equal(text_terminated(&text), packets[i].text);
			assert_int_equal(packet.size, bytes.size);
		}
	}
}

static void a_packet_cut_anywhere_is_incomplete(void **state)
{
	for (size_t i = 0; i < COUNT_OF(packets); i++) {
		struct bytes bytes = from_hex(packets[i].hex);
		struct pt_packet packet;
		for (size_t size = 0; size < bytes.size; size++)
			assert_int_equal(parse(bytes.at, size, &packet), PT_INCOMPLETE);
	}
}

static void reserved_encodings_are_invalid(void **state)
{
	static const char *const reserved[] = {
		"05",	 "39",	     "ad",	    "ed",
		"99 03", "99 23",    "99 40",	    "02 00",
		"02 52", "02 c3 00", "02 82 02 23", "07 01 01 01 01 01 01 01 01 01 00",
	};
	for (size_t i = 0; i < COUNT_OF(reserved); i++) {
		struct bytes bytes = from_hex(reserved[i]);
		struct pt_packet packet;
		assert_int_equal(parse(bytes.at, bytes.size, &packet), PT_INVALID);
	}
}

static void a_short_ip_replaces_the_low_bytes_of_the_last(void **state)
{
	static const struct {
		const char *hex;
		uint64_t ip;
	} cases[] = {
		{ "2d 01 02", 0xaabbccddeeff0201 },
		{ "4d 01 02 03 04", 0xaabbccdd04030201 },
		{ "6d 01 02 03 04 05 76", 0x0000760504030201 },
		{ "6d 01 02 03 04 05 86", 0xffff860504030201 },
		{ "8d 01 02 03 04 05 86", 0xaabb860504030201 },
		{ "cd 01 02 03 04 05 06 07 08", 0x0807060504030201 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct bytes bytes = from_hex(cases[i].hex);
		struct pt_packet packet;
		assert_int_equal(parse(bytes.at, bytes.size, &packet), PT_PARSED);
		assert_int_equal(pt_packet_ip(&packet, 0xaabbccddeeff9988), cases[i].ip);
	}
}

static const char *listed(const char *hex, uint64_t offset)
{
	struct bytes bytes = from_hex(hex);
	struct pt_listing listing = { .offset = offset };
	AUTO_TEXT struct text text = { 0 };
	assert_int_equal(pt_list_packets(&text, &listing, bytes.at, bytes.size, true), bytes.size);
	return format("%s", text_terminated(&text));
}

static void items_are_told_from_tnt_by_the_block_around_them(void **state)
{
	assert_same_lines(
		listed("0c 02 63 84 0c 01 02 03 04 59 07 14 05 06 07 08 02 63 01 0c 01 02 03 04 05 06 07 08 02 33 0c",
		       0),
		".  00000000:  0c                                              TNT TN (2)\n"
		".  00000001:  02 63 84                                        BBP SZ 4-byte Type 0x4\n"
		".  00000004:  0c 01 02 03 04                                  BIP ID 0x01 Value 0x4030201\n"
		".  00000009:  59 07                                           MTC 0x7\n"
		".  0000000b:  14 05 06 07 08                                  BIP ID 0x02 Value 0x8070605\n"
		".  00000010:  02 63 01                                        BBP SZ 8-byte Type 0x1\n"
		".  00000013:  0c 01 02 03 04 05 06 07 08                      BIP ID 0x01 Value 0x807060504030201\n"
		".  0000001c:  02 33                                           BEP IP:0\n"
		".  0000001e:  0c                                              TNT TN (2)\n");
}

static void lines_fold_padding_and_show_bad_bytes_one_by_one(void **state)
{
	assert_same_lines(
		listed("59 01 00 00 00 00 00 00 00 00 05 00 2d 06", 0xfffffff6),
		".  fffffff6:  59 01 00 00 00 00 00 00                         MTC 0x1\n"
		".  fffffffe:  00 00                                           PAD\n"
		".  100000000:  05                                              Bad packet!\n"
		".  100000001:  00                                              PAD\n"
		".  100000002:  2d                                              Bad packet!\n"
		".  100000003:  06                                              TNT T (1)\n");
}

static const uint8_t *find_psb_plainly(const uint8_t *bytes, size_t size)
{
	for (size_t at = 0; at + PT_PSB_SIZE <= size; at++) {
		bool runs_on = at + PT_PSB_SIZE + 2 <= size &&
			       !memcmp(bytes + at + 2, PT_PSB_BYTES, PT_PSB_SIZE);
		if (!memcmp(bytes + at, PT_PSB_BYTES, PT_PSB_SIZE) && !runs_on)
			return bytes + at;
	}
	return NULL;
}

static void both_psb_searches_agree_with_a_plain_one(void **state)
{
	uint64_t seed = 1;
	int found = 0;

	for (int round = 0; round < 20000; round++) {
		size_t size = 1 + random_below(&seed, 600);
		AUTO_FREE uint8_t *bytes = calloc(1, size);
		assert_non_null(bytes);
		for (uint64_t runs = random_below(&seed, 6); runs--;) {
			size_t start = random_below(&seed, size), phase = random_below(&seed, 2);
			size_t length = min_u64(random_below(&seed, 24), size - start);
			for (size_t i = 0; i < length; i++)
				bytes[start + i] = (i + phase) % 2 ? 0x82 : 0x02;
		}
		const uint8_t *expected = find_psb_plainly(bytes, size);
		assert_ptr_equal(pt_find_psb(bytes, size), expected);
		assert_ptr_equal(pt_find_psb_portable(bytes, size), expected);
		found += expected != NULL;
	}
	assert_in_range(found, 5000, 15000);
}

static void a_psb_is_the_end_of_a_longer_pattern(void **state)
{
	static const uint8_t bytes[] = "\x2d\x02\x82" PT_PSB_BYTES "\x02\x23";
	assert_ptr_equal(pt_find_psb(bytes, sizeof(bytes)), bytes + 3);
	assert_null(pt_find_psb(NULL, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_packet_has_its_size_and_text),
		cmocka_unit_test(a_packet_cut_anywhere_is_incomplete),
		cmocka_unit_test(reserved_encodings_are_invalid),
		cmocka_unit_test(a_short_ip_replaces_the_low_bytes_of_the_last),
		cmocka_unit_test(items_are_told_from_tnt_by_the_block_around_them),
		cmocka_unit_test(lines_fold_padding_and_show_bad_bytes_one_by_one),
		cmocka_unit_test(both_psb_searches_agree_with_a_plain_one),
		cmocka_unit_test(a_psb_is_the_end_of_a_longer_pattern),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
