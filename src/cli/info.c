#include "report/info.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/progress.h"

struct info_settings {
	struct input_settings input;
	bool header_only, json;
};

static const struct option_spec info_options[] = {
	{ 0, "header", NULL, option_flag, offsetof(struct info_settings, header_only),
	  "print only the header, and decode nothing" },
	{ 0, "json", NULL, option_flag, offsetof(struct info_settings, json),
	  "print one JSON object" },
	{ 0 },
};

static int run_info(void *data, char **words, struct hind_error *err)
{
	(void)words;
	const struct info_settings *settings = data;
	AUTO_RECORDING struct recording *recording = NULL;
	TRY(input_open_recording(&settings->input, err, &recording));

	AUTO_TEXT struct text text = { 0 };
	if (!settings->json)
		info_header_text(recording, &text);
	else if (settings->header_only)
		info_json(recording, NULL, NULL, &text);
	TRY(print_text(&text, err));
	if (settings->header_only)
		return input_finish(recording, NULL);

	AUTO(sample_counts_free) struct sample_counts samples = { 0 };
	AUTO(tally_free) struct tally tally = { 0 };
	TRY(sample_counts_read(recording, err, &samples));
	struct progress progress = progress_begin("Decoding", OUTPUT_AFTERWARDS);
	TRY(recording->has_spe ? sample_counts_add_spe(recording, progress, err, &tally, &samples)
			       : tally_recording(recording, progress, err, &tally));
	(settings->json ? info_json : info_totals_text)(recording, &tally, &samples, &text);
	TRY(print_text(&text, err));
	return input_finish(recording, &tally);
}

const struct command info_command = {
	.name = "info",
	.summary = "Say what a recording holds, with its totals and its health",
	.usage = "[OPTIONS]",
	.description =
		"Prints the header, then decodes the whole trace and prints its instructions "
		"and branches for each thread, its gaps by cause, and each missing file.",
	.examples =
		(const struct example[]){
			{ "", "Sum up perf.data." },
			{ "-i trace.data --json", "The same for a program to read." },
			{ "--raw trace.pt --image ./hello", "Decode a bare Intel PT stream." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, offsetof(struct info_settings, input) },
			{ "Output", info_options, 0 },
			{ 0 },
		},
	.settings_size = sizeof(struct info_settings),
	.run = run_info,
};
