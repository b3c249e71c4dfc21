/* Usage: call_paths RECORDING FUNCTION
 *
 * Prints a line for each call of FUNCTION in the exact stacks: its thread, its two times and the
 * functions of its path, innermost first. Those of user mode have a + before them. */
#include <inttypes.h>
#include <stdio.h>

#include "recording/recording.h"
#include "stacks/pass.h"

static bool is_wanted(void *name, const struct function *function)
{
	return function->origin && strcmp(function->origin->name, name) == 0;
}

static bool is_of_user(const struct function *function)
{
	enum image_kind kind = function->image ? image_describe(function->image)->kind : IMAGE_FILE;
	return kind == IMAGE_FILE || kind == IMAGE_VDSO;
}

static int print_call(void *name, const struct call *call, const struct call_tree *tree,
		      struct hind_error *err)
{
	(void)name;
	(void)err;
	printf("%d\t%" PRIu64 "\t%" PRIu64, call->thread->tid, call->start.time,
	       call->start.time + call->spent.time);
	for (const struct call_node *node = &tree->nodes.items[call->path]; node->function;
	     node = &tree->nodes.items[node->parent]) {
		const struct function *function = node->function;
		printf("\t%s%s", is_of_user(function) ? "+" : "",
		       function->origin ? function->origin->name : function->name);
	}
	putchar('\n');
	return 0;
}

static int print_calls(const struct recording *recording, char *name, struct profile *profile,
		       struct hind_error *err)
{
	struct call_sink sink = { .wants = is_wanted, .call = print_call, .context = name };
	struct pass_options options = { .skips = SKIPS_LATENCIES };

	TRY(profile_init(profile, err));
	TRY(stack_pass_run(recording, &options, NULL, err, profile));
	profile_needs_second_pass(profile);
	return stack_pass_run(recording, &options, &sink, err, profile);
}

int main(int count, char **words)
{
	struct hind_error err = { 0 };
	struct recording *recording = NULL;
	struct profile profile = { 0 };
	if (count != 3) {
		fputs("usage: call_paths RECORDING FUNCTION\n", stderr);
		return 2;
	}

	int status =
		recording_open(&(struct recording_options){ .path = words[1] }, &err, &recording);
	if (!status)
		status = print_calls(recording, words[2], &profile, &err);
	if (status)
		fprintf(stderr, "call_paths: %s\n", err.message);
	profile_free(&profile);
	recording_close(recording);
	return status != 0;
}
