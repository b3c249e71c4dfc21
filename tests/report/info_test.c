/* What info prints, and what every command says of a trace's health. */
#include "base/build_id.h"
#include "support/machine.h"
#include "support/ptgen.h"

static const struct machine_options usual;

/* A Python expression over the JSON object `info`, as read by a strict parser. */
static const char *json_value(const char *arguments, const char *expression)
{
	return run_ok("hindtrace info --json %s | python3 -c 'import json, sys\n"
		      "info = json.loads(sys.stdin.buffer.read().decode())\n"
		      "print(%s, end=\"\")'",
		      arguments, expression);
}

static const char *id_digits(const struct program *program)
{
	struct build_id id = { .size = sizeof(program->build_id) };
	memcpy(id.bytes, program->build_id, id.size);
	return format("%s", build_id_text(&id).digits);
}

static const char *grouped(uint64_t number)
{
	AUTO_TEXT struct text text = { 0 };
	text_grouped(&text, number, 0);
	return format("%s", text_terminated(&text));
}

static void prints_the_header_the_totals_and_the_health(void **state)
{
	AUTO_MACHINE struct machine machine;
	const struct walker *walker = machine_begin_walk(&machine, usual, 5000);
	machine_save_and_end(&machine);

	struct outcome info = run("hindtrace info");
	assert_int_equal(info.status, 0);
	assert_string_equal(info.err, "");
	assert_contains(info.out, "  events         intel_pt//u\n");
	assert_contains(info.out, format("Intel PT, %s bytes in 1 buffer\n",
					 grouped(align_up(machine.cpus[0].saved, 8))));
	assert_contains(info.out, format("      100      100%16s%16s  walker\n",
					 grouped(walker->instructions), grouped(walker->branches)));
	assert_contains(info.out, "Health\n  no gaps, 0% of the trace lost\n");

	const char *header = run_ok("hindtrace info --header");
	assert_memory_equal(header, info.out, strlen(header));
	assert_null(strstr(header, "Totals"));
}

static void json_has_the_documented_keys(void **state)
{
	need_program("python3");
	AUTO_MACHINE struct machine machine;
	const struct walker *walker = machine_begin_walk(&machine, usual, 5000);
	machine_save_and_end(&machine);

	const char *manual = read_file(SOURCE_DIR "/docs/info.md", NULL);
	const char *keys = json_value("", "*info, *info[\"health\"], *info[\"threads\"][0], "
					  "*info[\"health\"][\"gaps_by_cause\"], \"\"");
	assert_contains(keys, " pid tid comm instructions branches ");
	for (const char *end; (end = strchr(keys, ' ')); keys = end + 1)
		assert_contains(manual, format("`%.*s`", (int)(end - keys), keys));

	assert_string_equal(json_value("", "info[\"version\"], info[\"trace\"], info[\"clock\"]"),
			    "1 intel_pt real");
	assert_in_range(strtoull(json_value("", "info[\"last_time_ns\"]"), NULL, 10),
			walker->now - 2000, walker->now);
	assert_string_equal(json_value("--header", "\"threads\" in info, info[\"arch\"]"),
			    "False x86_64");
}

static void expect_unusable_program(const struct program *program, const char *advice)
{
	const char *name = format("%s (build id %s)", program->path, id_digits(program));

	const char *text = run_ok("hindtrace info");
	assert_contains(text, name);
	assert_contains(text, advice);
	assert_contains(text, "  instructions   0\n");

	struct outcome script = run("hindtrace script --itrace=e");
	assert_int_equal(script.status, 0);
	assert_contains(script.out, "code 5: Failed to get instruction");
	assert_contains(script.err, "(missing code: ");
	assert_contains(script.err, name);

	assert_string_equal(json_value("", "*[(f[\"path\"], f[\"build_id\"], "
					   "f[\"gaps\"] == info[\"health\"][\"gaps\"] > 0) "
					   "for f in info[\"health\"][\"missing_files\"]], "
					   "info[\"health\"][\"lost_share\"] > 0.7"),
			    format("('%s', '%s', True) True", program->path, id_digits(program)));
}

static void a_missing_file_is_named_with_what_to_do(void **state)
{
	need_program("python3");
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, usual, 5000);
	machine_save_and_end(&machine);
	run_ok("mkdir -p \"root$PWD\" && mv program \"root$PWD\"");

	expect_unusable_program(&machine.program, "--symfs");
	assert_contains(run_ok("hindtrace info --symfs root"), "no gaps");
}

static void another_build_is_not_used(void **state)
{
	need_program("python3");
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, usual, 5000);
	machine_save_and_end(&machine);
	struct program rebuilt;
	program_write("program", 99, &rebuilt);

	expect_unusable_program(&machine.program, format("has build id %s", id_digits(&rebuilt)));
}

static void the_share_lost_to_overflows_is_near_that_of_the_instructions(void **state)
{
	static const char total[] = "awk '/^thread/ { n += $4 } END { print n }' sample.data.truth";
	(void)state;

	ptgen_sample("");
	double all = strtod(run_ok("%s", total), NULL);
	ptgen_sample("--ovf 20000");
	double lost = 1 - strtod(run_ok("%s", total), NULL) / all;
	const char *share =
		strstr(run_ok("hindtrace info --json -i sample.data"), "\"lost_share\": ");
	assert_non_null(share);
	assert_in_range(1000 * strtod(strchr(share, ' '), NULL), 600 * lost, 1400 * lost);
}

static void the_lost_share_is_that_of_the_bytes(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct walker *walker = machine_begin_walk(&machine, usual, 5000);
	struct pt_encoder *encoder = &machine.cpus[0].encoder;
	size_t size = align_up(encoder->out.size, 8);
	machine_save(&machine, 0, 0, encoder->out.size);

	/* The same again, after a hole twice as large. */
	struct perf_auxtrace again = { .size = encoder->out.size,
				       .offset = 3 * size,
				       .reference = walker->now,
				       .idx = 0,
				       .tid = -1,
				       .cpu = 0 };
	perf_write_auxtrace(machine.writer, &again, encoder->out.bytes);
	machine_end(&machine);

	assert_contains(run_ok("hindtrace info"), "1 gap, about 50.00% of the trace lost");
	assert_contains(run_ok("hindtrace info --json"), "\"lost_share\": 0.500000,");
}

static void names_stay_text(void **state)
{
	need_program("python3");
	struct program present, absent;
	program_write("a\033[2J\"b\\\n\xff", 1, &present);
	program_write("<script>\033]0;x\a\n", 2, &absent);
	assert_int_equal(unlink(absent.path), 0);
	AUTO_MACHINE struct machine machine;
	machine_begin(&machine, usual);
	machine_run(&machine, 0, machine_spawn(&machine, "\033[1m\"%n\\\n\xc3", &present), 200);
	machine_run(&machine, 0, machine_spawn(&machine, "other", &absent), 200);
	machine_save_and_end(&machine);

	static const char *const commands[] = { "info", "info --json", "script --itrace=be" };
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *text = run_ok("hindtrace %s 2>&1", commands[i]);
		assert_contains(text, "%n");
		assert_null(strpbrk(text, "\033\a\xff\xc3"));
	}
	assert_contains(run_ok("hindtrace info"), "  \\x1b[1m\"%n\\\\x0a\\xc3\n");
	assert_string_equal(json_value("", "ascii(info[\"threads\"][0][\"comm\"])"),
			    "'\\x1b[1m\"%n\\\\\\n\\ufffd'");
}

static void counts_the_samples_of_a_sampled_recording(void **state)
{
	need_program("python3");
	const char *path = shared_file("recordings/container/callchain-systemwide-perf3.8.data");
	const char *samples =
		run_ok("awk '$1 ~ /callchain-systemwide/ { printf \"%%s\", $2 }' '%s'",
		       shared_file("recordings/SOURCES.tsv"));

	assert_string_equal(
		json_value(format("-i '%s'", path),
			   "info[\"samples\"], sum(t[\"samples\"] for t in info[\"threads\"]), "
			   "info[\"trace\"]"),
		format("%s %s None", samples, samples));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(prints_the_header_the_totals_and_the_health),
		cmocka_unit_test(json_has_the_documented_keys),
		cmocka_unit_test(a_missing_file_is_named_with_what_to_do),
		cmocka_unit_test(another_build_is_not_used),
		cmocka_unit_test(the_lost_share_is_that_of_the_bytes),
		cmocka_unit_test(the_share_lost_to_overflows_is_near_that_of_the_instructions),
		cmocka_unit_test(names_stay_text),
		cmocka_unit_test(counts_the_samples_of_a_sampled_recording),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
