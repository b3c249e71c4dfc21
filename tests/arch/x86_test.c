#include "arch/x86/decode.h"

#include <sys/mman.h>

#include "support/test.h"

enum { ROOM = 64 };

struct example {
	const char *hex;
	enum insn_class class;
	int32_t displacement;
};

static size_t parse_code(const char *hex, uint8_t code[ROOM])
{
	size_t size = 0;
	memset(code, 0x90, ROOM);
	for (char *end; *hex; hex = end)
		code[size++] = strtoul(hex, &end, 16);
	return size;
}

/* Each is one whole instruction, with code after it or not, and no instruction when cut short. */
static void expect_instructions(enum code_mode mode, const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++) {
		uint8_t code[ROOM];
		size_t length = parse_code(example->hex, code);
		for (size_t size = 0; size <= ROOM; size++) {
			struct insn found;
			if (x86_decode(code, size, mode, &found) != (size >= length))
				fail_test("%s: wrong verdict on %zu bytes", example->hex, size);
			if (size >= length &&
			    (found.length != length || found.class != example->class ||
			     found.displacement != example->displacement))
				fail_test("%s: length %u, class %u, displacement %d", example->hex,
					  found.length, found.class, found.displacement);
		}
	}
}

static void classes_branches(void **state)
{
	static const struct example examples[] = {
		{ "74 fe", INSN_CONDITIONAL, -2 },
		{ "0f 85 00 01 00 00", INSN_CONDITIONAL, 256 },
		{ "67 e3 05", INSN_CONDITIONAL, 5 },
		{ "eb 7f", INSN_JUMP, 127 },
		{ "f2 e9 00 00 00 80", INSN_JUMP, INT32_MIN },
		{ "66 66 48 e8 10 00 00 00", INSN_CALL, 16 },
		{ "66 e8 10 00 00 00", INSN_CALL, 16 },
		{ .hex = "3e ff e0", .class = INSN_INDIRECT_JUMP },
		{ .hex = "41 ff 14 c5 00 00 00 00", .class = INSN_INDIRECT_CALL },
		{ .hex = "f3 c3", .class = INSN_RETURN },
		{ .hex = "c2 08 00", .class = INSN_RETURN },
		{ .hex = "ff 28", .class = INSN_FAR_JUMP },
		{ .hex = "ff 18", .class = INSN_FAR_CALL },
		{ .hex = "48 cb", .class = INSN_FAR_RETURN },
		{ .hex = "cd 80", .class = INSN_INTERRUPT },
		{ .hex = "48 cf", .class = INSN_INTERRUPT_RETURN },
		{ .hex = "0f 05", .class = INSN_SYSCALL },
		{ .hex = "48 0f 07", .class = INSN_SYSRET },
		{ .hex = "0f 01 c3", .class = INSN_VM_ENTRY },
		{ .hex = "c7 f8 10 00 00 00" }, /* xbegin */
		{ .hex = "c6 f8 01" },		/* xabort */
	};
	expect_instructions(CODE_MODE_64, examples, COUNT_OF(examples));
}

static void knows_apx_and_fred(void **state)
{
	static const struct example examples[] = {
		{ .hex = "f2 0f 01 ca", .class = INSN_INTERRUPT_RETURN }, /* erets */
		{ .hex = "f3 0f 01 ca", .class = INSN_INTERRUPT_RETURN }, /* eretu */
		{ .hex = "f3 0f 01 ec", .class = INSN_INTERRUPT_RETURN }, /* uiret */
		{ .hex = "0f 01 ca" },					  /* clac */
		{ .hex = "d5 00 a1 01 02 03 04 05 06 07 08",
		  .class = INSN_INDIRECT_JUMP },		       /* jmpabs */
		{ .hex = "d5 10 ff d0", .class = INSN_INDIRECT_CALL }, /* call *%r16 */
		{ .hex = "d5 18 b8 01 02 03 04 05 06 07 08" },	       /* movabs to %r16 */
		{ .hex = "66 d5 10 b8 01 02" },			       /* mov to %r16w */
		{ .hex = "d5 08 50" },				       /* pushp */
		{ .hex = "d5 c0 af 44 24 08" },			       /* imul */
		{ .hex = "d5 90 ba e0 03" },			       /* bt */
		{ .hex = "62 f4 7c 18 01 d8" }, /* add, with a new destination */
		{ .hex = "62 f4 7c 18 83 c0 01" },
		{ .hex = "62 f4 7c 18 81 c0 01 02 03 04" },
		{ .hex = "62 f4 7d 18 81 c0 01 02" },
		{ .hex = "62 f4 fd 18 81 c0 01 02 03 04" },
		{ .hex = "62 f4 7c 18 24 d8 03" },	    /* shld */
		{ .hex = "62 f4 04 04 f7 c0 01 02 03 04" }, /* ctest */
		{ .hex = "62 f4 7c 18 f7 d8" },		    /* neg */
		{ .hex = "62 f4 64 18 ff f0" },		    /* push2 */
		{ .hex = "c4 e7 7b f8 c0 01 02 03 04" },    /* urdmsr */
		{ .hex = "62 f7 7f 08 f8 c0 01 02 03 04" },
	};
	expect_instructions(CODE_MODE_64, examples, COUNT_OF(examples));
}

static void follows_the_mode(void **state)
{
	static const struct example in_32[] = {
		{ .hex = "40" },
		{ .hex = "d5 0a" },
		{ .hex = "c5 00" },
		{ .hex = "a1 01 02 03 04" },
		{ .hex = "67 8b 06 01 02" },
		{ "66 e9 fe ff", INSN_JUMP, -2 },
		{ .hex = "9a 01 02 03 04 05 06", .class = INSN_FAR_CALL },
	};
	static const struct example in_16[] = {
		{ .hex = "b8 01 02" },
		{ .hex = "8b 04" },
		{ "e8 00 80", INSN_CALL, -32768 },
		{ "66 e8 00 80 00 00", INSN_CALL, 32768 },
		{ .hex = "ea 01 02 03 04", .class = INSN_FAR_JUMP },
	};
	expect_instructions(CODE_MODE_32, in_32, COUNT_OF(in_32));
	expect_instructions(CODE_MODE_16, in_16, COUNT_OF(in_16));
}

static void refuses_what_is_no_instruction(void **state)
{
	static const char *const examples[] = {
		"06",
		"9a",
		"ff f8",
		"0f 04",
		"c4 e0 78 00 c0",
		"d5 00 66 90",
		"d5 08 a1",
		"66 66 66 66 66 66 66 66 66 66 66 66 66 66 66 90",
	};
	for (size_t i = 0; i < COUNT_OF(examples); i++) {
		uint8_t code[ROOM];
		parse_code(examples[i], code);
		if (x86_decode(code, ROOM, CODE_MODE_64, &(struct insn){ 0 }))
			fail_test("%s was accepted", examples[i]);
	}
}

static const char *scan(const char *hex, size_t stop, uint32_t most)
{
	uint8_t code[ROOM];
	struct x86_stretch found;
	x86_scan(code, parse_code(hex, code), stop, most, CODE_MODE_64, &found);
	return format("%u in %u bytes, class %u", found.instructions, found.size, found.last.class);
}

static void scan_stops_at_each_limit(void **state)
{
	const char *code = "55 48 89 e5 90 74 02 90";
	assert_string_equal(scan(code, SIZE_MAX, 99), "4 in 7 bytes, class 1");
	assert_string_equal(scan(code, SIZE_MAX, 3), "3 in 5 bytes, class 0");
	assert_string_equal(scan(code, 2, 99), "2 in 4 bytes, class 0");
	assert_string_equal(scan(code, 0, 99), "0 in 0 bytes, class 0");
	assert_string_equal(scan("55 06 c3", SIZE_MAX, 99), "1 in 1 bytes, class 0");
	assert_string_equal(scan("55 e8 00", SIZE_MAX, 99), "1 in 1 bytes, class 0");
}

/* Near the end of the code, decoding takes another path, which must give the same answers. */
static void never_reads_past_the_end(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	uint8_t *pages =
		mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_int_equal(mprotect(pages + page, page, PROT_NONE), 0);
	uint64_t seed = 7;
	for (size_t round = 0; round < 300000; round++) {
		uint8_t code[ROOM];
		for (size_t i = 0; i < ROOM; i += 8)
			memcpy(code + i, &(uint64_t){ random_next(&seed) }, 8);
		memset(code, 0x66, round % 4 ? 0 : random_below(&seed, 17));
		size_t size = random_below(&seed, 40);
		const uint8_t *edge = memcpy(pages + page - size, code, size);

		struct insn roomy, cramped;
		enum code_mode mode = round % 3;
		bool fits = x86_decode(code, ROOM, mode, &roomy) && roomy.length <= size;
		assert_int_equal(x86_decode(edge, size, mode, &cramped), fits);
		assert_true(!fits ||
			    (roomy.length == cramped.length && roomy.class == cramped.class &&
			     roomy.displacement == cramped.displacement));
		struct x86_stretch stretch;
		x86_scan(edge, size, SIZE_MAX, UINT32_MAX, mode, &stretch);
		assert_true(stretch.size <= size);
	}
	munmap(pages, 2 * page);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(classes_branches),
		cmocka_unit_test(knows_apx_and_fred),
		cmocka_unit_test(follows_the_mode),
		cmocka_unit_test(refuses_what_is_no_instruction),
		cmocka_unit_test(scan_stops_at_each_limit),
		cmocka_unit_test(never_reads_past_the_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
