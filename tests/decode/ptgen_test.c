/* The decoder against the ground truth of ptgen, under each of its options. */
#include "support/ptgen.h"

#include "support/test.h"

static const char *const option_sets[] = {
	"",
	"--cpus 3 --slice 20 --irq 2000 --psb 2048 --aux 8192",
	"--cpus 2 --slice 20 --task-switch --seed 2",
	"--per-thread --mtc-period 0 --irq 0",
	"--timeless --noretcomp --no-pad",
	"--cyc --irq 2000 --cpus 2",
	"--long-tnt --mtc-period 9",
	"--mtc-period 9 --cpus 2 --slice 5 --task-switch",
	"--defer --irq 2000 --psb 256",
	"--defer --long-tnt --cyc --cpus 4",
	"--ovf 20000 --irq 5000 --cpus 2",
	"--cyc --mtc-period 9 --psb 512 --ovf 30000 --per-thread",
	"--snapshot 16384 --psb 2048 --cpus 2",
	"--snapshot 4096 --aux 4000 --psb 16384 --timeless",
	"--sdm-ret --cpus 7 --slice 5",
	"--psb-zero-ip --psb 512 --ovf 50000",
	"--psb 128 --aux 1024",
	"--psb 67108864 --noretcomp --cyc",
	"--cpus 256 --slice 2",
};

/* Some columns of the truth's line for each thread. */
static const char *truth(const char *columns)
{
	return run_ok("grep ^thread sample.data.truth | cut -d' ' -f%s", columns);
}

static const char *overflows(void)
{
	return run_ok("awk '/^thread/ { n += $18 } END { printf \"%%d\", n }' sample.data.truth");
}

static void expect_totals(void)
{
	const char *info = run_ok("hindtrace info -i sample.data --json | tee info.json");

	assert_same_lines(run_ok("tr -d , <info.json | awk '/\"tid\"/ { print $4, $8, $10 }'"),
			  truth("2,4,8"));
	assert_contains(info, format("\"gaps\": %s,", overflows()));
	assert_contains(info, format("\"overflow\": %s,", overflows()));
}

static void expect_sums(const char *arguments, const char *columns)
{
	const char *sums =
		run_ok("hindtrace script -i sample.data %s | ./ptsum | tee sums", arguments);

	assert_contains(sums, format("errors 0 overflows %s\n", overflows()));
	assert_same_lines(run_ok("grep ^thread sums | cut -d' ' -f%s", columns), truth(columns));
}

static void equals_the_truth(void **state)
{
	ptgen_sample(*state);
	expect_totals();
	expect_sums("--itrace=be -F tid,ip,addr", "2,7-10");
	expect_sums("--itrace=i1ie -F tid,ip", "2-6");
}

static void output_is_the_same_for_any_number_of_jobs(void **state)
{
	static const char *const commands[] = { "info", "info --json",
						"script --itrace=be --ns -F +flags,-dso" };

	ptgen_sample("--cyc --cpus 3 --slice 20 --irq 2000 --ovf 50000 --psb 1024");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		run_ok("hindtrace %s -i sample.data -j 1 >one 2>&1 && test -s one", commands[i]);
		run_ok("for j in 2 3 8; do hindtrace %s -i sample.data -j $j 2>&1 | cmp - one || exit; done",
		       commands[i]);
	}
}

int main(void)
{
	struct CMUnitTest tests[1 + COUNT_OF(option_sets)] = {
		cmocka_unit_test(output_is_the_same_for_any_number_of_jobs),
	};
	for (size_t i = 0; i < COUNT_OF(option_sets); i++)
		tests[1 + i] = (struct CMUnitTest){ .name = format("ptgen %s", option_sets[i]),
						    .test_func = equals_the_truth,
						    .initial_state = (void *)option_sets[i] };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
