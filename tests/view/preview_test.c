/* What the viewer gives while its first pass goes on. It runs in this process, so that the progress
 * function can hold that pass for as long as a request takes. */
#include <arpa/inet.h>
#include <stdio.h>

#include "support/long_traces.h"
#include "view/viewer.h"

enum { PREVIEWS = 4 };

/* The status line, the headers and the body. */
static const char *ask(const struct viewer *viewer, const char *route)
{
	const char *port = strrchr(viewer_address(viewer), ':') + 1;
	struct sockaddr_in place = { .sin_family = AF_INET,
				     .sin_port = htons(strtoul(port, NULL, 10)),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM, 0);
	AUTO_TEXT struct text answer = { 0 };
	char bytes[4096];

	if (fd < 0 || connect(fd, (struct sockaddr *)&place, sizeof(place)) < 0)
		fail_test("cannot connect to the viewer");
	dprintf(fd, "GET %sapi/%s HTTP/1.0\r\nHost: localhost\r\n\r\n", strchr(port, '/'), route);
	for (ssize_t got; (got = read(fd, bytes, sizeof(bytes))) > 0;)
		text_bytes(&answer, bytes, got);
	return format("%s", text_terminated(&answer));
}

static void save(const struct viewer *viewer, const char *route, const char *name)
{
	const char *answer = ask(viewer, route);

	assert_contains(answer, " 200 OK\r\n");
	write_text(name, strchr(answer, '{'));
}

struct watch {
	struct viewer *viewer;
	unsigned asked, saved;
};

/* Asks for a preview after each fifth of the trace, and takes it at the next update. */
static bool on_progress(void *context, uint64_t done, uint64_t total)
{
	struct watch *watch = context;

	watch->viewer->next_preview_ns = 0; /* so that one is due whatever the time */
	if (watch->saved < watch->asked) {
		save(watch->viewer, "preview", format("preview-%u.json", watch->saved++));
	} else if (watch->asked < PREVIEWS && done > total / (PREVIEWS + 1) * (watch->asked + 1)) {
		const char *status = ask(watch->viewer, "status?preview=1");
		assert_contains(status, "\"ready\":false");
		assert_contains(status, format("\"preview\":%u,", watch->asked++));
	}
	return true;
}

static void previews_grow_and_do_not_change_the_result(void **state)
{
	const struct filter everything = { 0 };
	AUTO_RECORDING struct recording *recording = NULL;
	struct watch watch = { 0 };
	const struct tally *tally;
	struct hind_error err;

	need_program("python3");
	write_long_ptgen("--cpus 2 --slice 200");
	assert_ok(recording_open(&(struct recording_options){ .path = scratch("perf.data") }, &err,
				 &recording),
		  &err);
	assert_ok(viewer_start(recording, (struct viewer_options){ .filter = &everything }, &err,
			       &watch.viewer),
		  &err);
	assert_contains(ask(watch.viewer, "preview"), "there is no preview");
	assert_ok(viewer_read(watch.viewer, (struct progress){ on_progress, &watch }, &err, &tally),
		  &err);
	save(watch.viewer, "profile", "profile.json");
	save(watch.viewer, "calls", "calls.json");
	viewer_stop(watch.viewer);

	assert_int_equal(watch.saved, PREVIEWS);
	run_ok("python3 -B '" TOOLS_DIR "/check_routes.py' previews preview-*.json");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(previews_grow_and_do_not_change_the_result),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
