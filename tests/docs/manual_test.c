/* The manual's links lead somewhere, and its first steps work as they are written. */
#include <ctype.h>
#include <glob.h>

#include "base/prefix.h"
#include "support/emulation.h"

/* GitHub's anchor for the heading at @title: in lower case, with hyphens for spaces, and without
 * other punctuation. */
static const char *anchor_of(const char *title)
{
	char *anchor = (char *)format("%.*s", (int)strcspn(title, "\n"), title), *end = anchor;

	for (const char *at = anchor; *at; at++)
		if (isalnum((unsigned char)*at) || strchr(" -_", *at))
			*end++ = (char)(*at == ' ' ? '-' : tolower((unsigned char)*at));
	*end = '\0';
	return anchor;
}

static bool has_anchor(const char *page, const char *anchor)
{
	for (const char *at = format("\n%s", read_file(page, NULL)); (at = strstr(at, "\n#"));) {
		at += strspn(at, "\n#");
		if (*at == ' ' && strcmp(anchor_of(at + 1), anchor) == 0)
			return true;
	}
	return false;
}

static bool resolves(const char *page, const char *link)
{
	int folder_length = (int)(strrchr(page, '/') - page), length = (int)strcspn(link, "#");
	const char *target = length ? format("%.*s/%.*s", folder_length, page, length, link) : page;

	return access(target, R_OK) == 0 &&
	       (!link[length] || has_anchor(target, link + length + 1));
}

/* A line for each relative link of @page that leads nowhere. */
static const char *broken_links(const char *page)
{
	const char *broken = "";

	for (const char *at = read_file(page, NULL); (at = strstr(at, "]("));) {
		at += strlen("](");
		const char *link = format("%.*s", (int)strcspn(at, ")"), at);
		if (!has_prefix(link, "https://") && !resolves(page, link))
			broken = format("%s%s: %s\n", broken, page, link);
	}
	return broken;
}

static void a_missing_page_or_heading_is_noticed(void **state)
{
	const char *page = scratch("page.md");
	const char *text = "# `report --mem`\n[a](#report---mem) [b](#mem) [c](page.md) [d](no.md)";

	write_file(page, text, strlen(text));
	assert_string_equal(broken_links(page), format("%s: #mem\n%s: no.md\n", page, page));
}

static void every_link_resolves_and_the_readme_lists_every_page(void **state)
{
	const char *readme = read_file(SOURCE_DIR "/README.md", NULL);
	const char *problems = broken_links(SOURCE_DIR "/README.md");
	AUTO(globfree) glob_t pages = { 0 };

	assert_int_equal(glob(SOURCE_DIR "/docs/*.md", 0, NULL, &pages), 0);
	for (char **page = pages.gl_pathv; *page; page++) {
		problems = format("%s%s", problems, broken_links(*page));
		if (!strstr(readme, format("](docs%s)", strrchr(*page, '/'))))
			problems = format("%s%s: not in README.md\n", problems, *page);
	}
	if (*problems)
		fail_test("%s", problems);
}

/* Runs the commands that follow a prompt in @page, and returns their output. */
static const char *run_commands_of(const char *page)
{
	return run_ok(
		"sed -n 's/^    \\$ //p' '%s/docs/%s' | sed 's/ record / record --emulate /' | "
		"timeout 300 sh -e",
		SOURCE_DIR, page);
}

static void the_first_trace_leads_to_the_slow_call(void **state)
{
	need_emulation();
	run_ok("sed '1,/^```c$/d; /^```$/,$d' '%s/docs/first-trace.md' >app.c", SOURCE_DIR);

	const char *first = run_commands_of("first-trace.md");
	assert_contains(first, "2952 entries\n");
	assert_contains(first, "no gaps, 0% of the trace lost\n");

	const char *comparison = strstr(run_commands_of("slow-call.md"), "Where the slowest call");
	assert_non_null(comparison);
	assert_contains(comparison, " compact\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_missing_page_or_heading_is_noticed),
		cmocka_unit_test(every_link_resolves_and_the_readme_lists_every_page),
		cmocka_unit_test(the_first_trace_leads_to_the_slow_call),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
