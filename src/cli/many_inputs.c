#include "cli/many_inputs.h"

#include "cli/messages.h"
#include "export/exporter.h"
#include "profile/sum/sum.h"
#include "report/health.h"

static int open_one(void *context, const char *path, struct hind_error *err, struct recording **out)
{
	struct inputs *inputs = context;

	inputs->settings.path = path;
	return input_open_quietly(&inputs->settings, &inputs->itrace, err, out);
}

static void describe(void *context, const struct recording *recording, const struct tally *tally,
		     struct text *lines)
{
	struct inputs *inputs = context;

	filter_names_meet(&inputs->names, recording);
	input_list_warnings(recording, &inputs->itrace, lines);
	health_warnings(recording, tally, lines);
}

static void warn(void *context, const char *line)
{
	(void)context;
	print_warning("%s", line);
}

int inputs_open(const struct input_settings *input, const struct itrace *itrace,
		const struct filter_spec *filter, struct hind_error *err, struct inputs *out)
{
	*out = (struct inputs){ .settings = *input,
				.itrace = *itrace,
				.names.comms = filter->comms };
	if (!input_names_several(input))
		return input_open_trace(input, itrace, err, &out->recording);
	TRY(input_check_options(input, err));
	if (itrace->log.enabled)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--itrace=d logs the decoding of one recording; give only one");

	AUTO(recording_list_free) struct recording_list list = { 0 };
	size_t streams = 0;
	vec_for_each(path, &input->paths) {
		streams += !strcmp(*path, "-");
		TRY(recording_list_add(&list, *path, err));
	}
	if (!input->paths.count)
		TRY(recording_list_add(&list, input_path(input), err));
	if (streams > 1)
		return fail(err, HIND_ERR_ARGUMENT, "only one -i can be standard input");

	struct sum_options options = { .filter = *filter,
				       .open = open_one,
				       .describe = describe,
				       .warn = warn,
				       .context = out };
	struct recording_sum *sum;
	TRY(recording_sum_open(&list, &options, err, &sum));
	out->recording = &sum->whole;
	return 0;
}

void inputs_close(struct inputs *inputs)
{
	filter_names_free(&inputs->names);
	if (inputs->recording && inputs->recording->sum)
		recording_sum_close(inputs->recording->sum);
	else
		recording_close(inputs->recording);
}

int inputs_refuse_several(const struct recording *recording, const char *what,
			  struct hind_error *err)
{
	if (!recording->sum)
		return 0;
	return fail(err, HIND_ERR_ARGUMENT, "%s cannot merge recordings; give -i only one", what);
}

int inputs_create_output(const struct inputs *inputs, const char *path, const char *binary,
			 struct hind_error *err, struct output *out)
{
	const struct recording_sum *sum = inputs->recording->sum;

	if (sum && !names_standard_output(path))
		vec_for_each(listed, &sum->list.recordings)
			TRY(export_check_output(listed->path, path, err));
	return input_create_output(&inputs->settings, path, binary, err, out);
}
