/* BPF code that shares a page with a trampoline, which the kernel says is a whole page long. */
#include "emulate/machine/kernel_code.h"
#include "support/test.h"

#define PAGE 0xffffffffc0000000

static const struct perf_ksymbol trampoline = { .address = PAGE + 0x80,
						.length = 4096,
						.name = "bpf_trampoline_1" };
static const struct perf_ksymbol program = { .address = PAGE + 0x200,
					     .length = 42,
					     .name = "bpf_prog_0123_mine" };

static void a_later_program_ends_the_trampoline(void **state)
{
	AUTO(kernel_code_free) struct kernel_code code = { 0 };
	struct perf_ksymbol rest;
	const uint8_t *bytes;

	assert_true(kernel_code_add_named(&code, &trampoline));
	assert_int_equal(kernel_code_change(&code, trampoline.address, (const uint8_t *)"\xc3", 1),
			 1);
	assert_true(kernel_code_cut_trampoline(&code, program.address, &rest, &bytes));
	assert_string_equal(rest.name, trampoline.name);
	assert_int_equal(rest.address + rest.length, program.address);
	assert_int_equal(*bytes, 0xc3);
	assert_false(kernel_code_drop_named(&code, program.address, program.length, &rest));
}

static void a_later_trampoline_ends_at_the_program(void **state)
{
	AUTO(kernel_code_free) struct kernel_code code = { 0 };

	assert_true(kernel_code_add_named(&code, &program));
	assert_int_equal(kernel_code_own_length(&code, &trampoline),
			 program.address - trampoline.address);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_later_program_ends_the_trampoline),
		cmocka_unit_test(a_later_trampoline_ends_at_the_program),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
