#include "support/test.h"

#include "cli/help.h"

struct settings {
	bool force, graph, no_demangle;
	const char *input, *fields, *itrace, *snapshot, *filter;
	string_list images;
	uint64_t jobs, size, duration;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct option_spec own_options[] = {
	{ 'f', "force", NULL, option_flag, FIELD(force), "go on" },
	{ .letter = 'G',
	  .name = "graph",
	  .value = NULL,
	  .set = option_flag,
	  .offset = FIELD(graph) },
	{ .name = "no-demangle", .value = NULL, .set = option_flag, .offset = FIELD(no_demangle) },
	{ 'i', "input", "FILE", option_string, FIELD(input),
	  "a description that is long enough to need a second line of the page" },
	{ .letter = 'F',
	  .name = "fields",
	  .value = "LIST",
	  .set = option_string,
	  .offset = FIELD(fields) },
	{ 0, "itrace", "[LETTERS]", option_string, FIELD(itrace), "decode" },
	{ .letter = 'S',
	  .name = "snapshot",
	  .value = "[SIZE]",
	  .set = option_string,
	  .offset = FIELD(snapshot) },
	{ 'j', "branch-filter-of-great-length", "KIND", option_string, FIELD(filter), "filter" },
	{ .name = "image", .value = "ELF", .set = option_list, .offset = FIELD(images) },
	{ .name = "image-size", .value = "SIZE", .set = option_size, .offset = FIELD(size) },
	{ .name = "duration", .value = "TIME", .set = option_duration, .offset = FIELD(duration) },
	{ .name = "ignored", .value = "ANYTHING" },
	{ 0 },
};

static const struct option_spec common_options[] = {
	{ 'j', "jobs", "N", option_number, 0, "threads" },
	{ 0 },
};

static const struct option_group groups[] = {
	{ .title = "Options", .options = own_options },
	{ "Common options", common_options, FIELD(jobs) },
	{ 0 },
};

struct result {
	struct settings settings;
	const char *images, *words; /* each followed by a space */
	const char *error;
	bool wants_help;
};

static struct result parse_with(const char *line, bool stop_at_word)
{
	char *arguments[16] = { 0 }, *rest = (char *)format("%s", line);
	for (size_t count = 0; rest; count++)
		arguments[count] = strsep(&rest, " ");

	struct result result = { .images = "", .words = "", .error = "" };
	struct hind_error err;
	struct command_line parsed;
	if (options_parse(groups, stop_at_word, arguments, &result.settings, &err, &parsed) < 0) {
		assert_int_equal(err.status, HIND_ERR_ARGUMENT);
		result.error = format("%s", err.message);
	} else {
		result.wants_help = parsed.wants_help;
		for (char **word = parsed.words; *word; word++)
			result.words = format("%s%s ", result.words, *word);
	}
	vec_for_each(image, &result.settings.images)
		result.images = format("%s%s ", result.images, *image);
	options_release(groups, &result.settings);
	return result;
}

static struct result parse(const char *line)
{
	struct result result = parse_with(line, false);
	assert_string_equal(result.error, "");
	return result;
}

static void a_value_can_be_given_in_every_way_that_perf_takes(void **state)
{
	static const char *const lines[] = {
		"-i a=b",   "-ia=b",  "--input a=b",	 "--input=a=b",	       "--inp a=b",
		"-fGi a=b", "-fia=b", "-i other -i a=b", "--ignored -i -i a=b"
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++)
		assert_string_equal(parse(lines[i]).settings.input, "a=b");
	assert_string_equal(parse("-F -period").settings.fields, "-period");
	assert_string_equal(parse("--fields --").settings.fields, "--");
	assert_string_equal(parse("--fields= word").settings.fields, "");
}

static void an_optional_value_must_be_attached(void **state)
{
	assert_string_equal(parse("--itrace=be").settings.itrace, "be");
	assert_string_equal(parse("-S4M").settings.snapshot, "4M");

	struct result result = parse("--itrace be -S 4M");
	assert_string_equal(result.settings.itrace, "");
	assert_string_equal(result.settings.snapshot, "");
	assert_string_equal(result.words, "be 4M ");
}

static void flags_are_bundled_and_negated(void **state)
{
	struct settings settings = parse("-fG --no-dem").settings;
	assert_true(settings.force && settings.graph && settings.no_demangle);

	settings = parse("-fG --no-demangle --no-force --demangle").settings;
	assert_true(!settings.force && settings.graph && !settings.no_demangle);
}

static void values_are_converted_and_collected(void **state)
{
	struct result result = parse("--image a --image-size 2K --image=b --duration 3us");
	assert_string_equal(result.images, "a b ");
	assert_int_equal(result.settings.size, 2048);
	assert_int_equal(result.settings.duration, 3000);
}

static void a_shared_letter_belongs_to_the_earlier_group(void **state)
{
	struct settings settings = parse("-j any --jobs 3").settings;
	assert_string_equal(settings.filter, "any");
	assert_int_equal(settings.jobs, 3);
}

static void options_end_at_two_dashes_or_on_request_at_a_word(void **state)
{
	assert_string_equal(parse("a -f - -- -G -- b").words, "a - -G -- b ");

	struct result result = parse_with("-G ls -f --help -- x", true);
	assert_string_equal(result.words, "ls -f --help -- x ");
	assert_true(result.settings.graph && !result.settings.force && !result.wants_help);
	assert_true(parse("-f --help --unknown").wants_help && parse("-fh").wants_help);
}

static void mistakes_are_explained(void **state)
{
	static const char *const cases[][2] = {
		{ "--inptu=x", "unknown option --inptu; did you mean --input?" },
		{ "--zebra", "unknown option --zebra" },
		{ "--=x", "unknown option --" },
		{ "-fx", "unknown option -x" },
		{ "--ima x", "--ima could be --image or --image-size" },
		{ "--image a -i", "--input needs a value: --input FILE" },
		{ "--force=1", "--force takes no value" },
		{ "-itrace=b", "-itrace needs two dashes: --itrace=b" },
		{ "--jobs many", "--jobs: 'many' is not a number such as 16 or 0x10" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(parse_with(cases[i][0], false).error, cases[i][1]);
}

static void help_is_made_from_the_tables(void **state)
{
	const struct command command = {
		.name = "try",
		.summary = "Tries.",
		.usage = "[OPTION]...",
		.examples = (const struct example[]){ { "-f", "Try hard." }, { 0 } },
		.groups = groups,
	};
	AUTO_TEXT struct text text = { 0 };
	help_command(&text, &command);
	assert_same_lines(
		text_terminated(&text),
		"Usage: hindtrace try [OPTION]...\n\n"
		"Tries.\n\n"
		"Options:\n"
		"  -f, --force               go on\n"
		"  -i, --input FILE          a description that is long enough to need a second\n"
		"                            line of the page\n"
		"      --itrace[=LETTERS]    decode\n"
		"  -j, --branch-filter-of-great-length KIND\n"
		"                            filter\n\n"
		"Common options:\n"
		"      --jobs N              threads\n\n"
		"Examples:\n"
		"  hindtrace try -f\n"
		"      Try hard.\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_value_can_be_given_in_every_way_that_perf_takes),
		cmocka_unit_test(an_optional_value_must_be_attached),
		cmocka_unit_test(flags_are_bundled_and_negated),
		cmocka_unit_test(values_are_converted_and_collected),
		cmocka_unit_test(a_shared_letter_belongs_to_the_earlier_group),
		cmocka_unit_test(options_end_at_two_dashes_or_on_request_at_a_word),
		cmocka_unit_test(mistakes_are_explained),
		cmocka_unit_test(help_is_made_from_the_tables),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
