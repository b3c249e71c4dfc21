#include "report/health.h"

#include <inttypes.h>

#include "base/build_id.h"
#include "base/escape.h"
#include "perfdata/aux.h"
#include "profile/missing_files.h"
#include "report/units.h"
#include "unwind/unwinder.h"

enum { MOST_FILE_WARNINGS = 5 };

static const struct cause {
	enum gap_cause cause;
	const char *key, *name, *advice;
} causes[] = {
	{ GAP_NO_CODE, "no_code", "missing code", "the files are listed below" },
	{ GAP_MISMATCH, "mismatch", "code that does not fit the trace",
	  "it was rebuilt or changed as it ran; give the recorded files with --symfs" },
	{ GAP_OVERFLOW, "overflow", "processor overflow",
	  "record with fewer timing packets, or with an address filter" },
	{ GAP_LOST_DATA, "lost_data", "lost data", "record with a larger buffer, as in -m,64M" },
	{ GAP_BAD_PACKET, "bad_packet", "bad packet",
	  "the trace is damaged; hindtrace dump shows where" },
	{ GAP_ENDLESS_LOOP, "endless_loop", "endless loop",
	  "the code on disk is not what ran; give the recorded files with --symfs" },
};

static const char guest_advice[] = "a virtual machine's code cannot be followed; record inside it";
static const char guess_advice[] =
	"several functions had one address, and a perf map has no code to tell them apart, so some "
	"names may be wrong; have the compiler write a jitdump, as node --perf-prof does";
static const char no_instruction[] =
	"it has no instruction where the trace goes; give the recorded file with --symfs";
static const char untraced_advice[] =
	"a program or thread ran untraced, so no result includes all that it did; record said "
	"which, and why";
static const char reversal_advice[] =
	"time stands still until it catches up, so calls there look too short";

const char *health_gap_name(uint8_t cause)
{
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		if (causes[i].cause == cause)
			return causes[i].name;
	return "between snapshots";
}

static const char *problem_of(const struct missing_file *file)
{
	return file->problem ? file->problem : no_instruction;
}

static void add_file_name(const struct missing_file *file, struct text *text)
{
	const struct build_id *id = &file->description->build_id;

	text_name(text, file->description->path, 0);
	if (id->size)
		text_printf(text, " (build id %s)", build_id_text(id).digits);
	else
		text_string(text, " (no build id recorded)");
}

/* One line is enough, however many processes it holds for. */
static void add_guessed_names(const struct recording *recording, const char *before,
			      const char *between, struct text *text)
{
	const struct image_description *image = first_with_guessed_names(recording->images);
	if (!image)
		return;
	text_string(text, before);
	text_name(text, image->path, 0);
	text_printf(text, "%s%s\n", between, guess_advice);
}

static void add_summary(const struct tally *tally, struct text *text)
{
	double percent = 100 * tally_lost_share(tally);

	text_grouped(text, tally_gap_count(tally), 0);
	text_printf(text, " gap%s, ", plural(tally_gap_count(tally)));
	if (percent < 0.01)
		text_string(text, "under 0.01% of the recorded trace lost");
	else
		text_printf(text, "about %.2f%% of the trace lost", percent);
}

void health_text(const struct recording *recording, const struct tally *tally, struct text *text)
{
	bool is_partial = recording_is_partly_untraced(recording);

	text_string(text, "Health\n  ");
	if (tally_gap_count(tally))
		add_summary(tally, text);
	else if (!is_partial)
		text_string(text, "no gaps, 0% of the trace lost");
	if (is_partial)
		text_printf(text, "%spartly untraced: %s", tally_gap_count(tally) ? "\n  " : "",
			    untraced_advice);
	text_char(text, '\n');

	for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++) {
		if (!tally->gaps[cause->cause])
			continue;
		text_grouped(text, tally->gaps[cause->cause], 12);
		text_printf(text, "  %s: %s\n", cause->name, cause->advice);
	}

	struct missing_file file;
	for (size_t index = 0; missing_file_next(recording->images, tally, &index, &file);) {
		text_string(text, "\n  ");
		add_file_name(&file, text);
		text_printf(text, ", %" PRIu64 " gap%s\n    ", file.gaps, plural(file.gaps));
		text_name(text, problem_of(&file), 0);
		text_char(text, '\n');
	}
	add_guessed_names(recording, "\n  ", "\n    ", text);
	if (tally->guest_gaps)
		text_printf(text, "\n  Guest code ran at %" PRIu64 " gap%s\n    %s\n",
			    tally->guest_gaps, plural(tally->guest_gaps), guest_advice);
	if (tally->time_reversals)
		text_printf(text, "\n  The clock went back %" PRIu64 " time%s\n    %s\n",
			    tally->time_reversals, plural(tally->time_reversals), reversal_advice);
	if (tally->unmapped_gaps)
		text_printf(text, "\n  Nothing was mapped at %" PRIu64 " gap%s\n    %s\n",
			    tally->unmapped_gaps, plural(tally->unmapped_gaps),
			    recording->file
				    ? "the recording lacks some MMAP records; hindtrace script "
				      "--itrace=e gives the addresses"
				    : "name each program and library with --image ELF[:BASE]");
}

static bool has_undecoded_trace(const struct perf_file *file)
{
	const struct aux_index *aux = perf_file_aux(file);
	return aux->buffers.count && aux->type != AUXTRACE_INTEL_PT &&
	       aux->type != AUXTRACE_ARM_SPE;
}

static void add_file_losses(struct json *json, const struct perf_file *file)
{
	json_number(json, "record_losses", file ? perf_file_record_count(file, RECORD_LOST) : 0);
	json_number(json, "lost_samples", file ? perf_file_lost_samples(file) : 0);
	json_number(json, "collisions", file ? perf_file_aux(file)->collisions : 0);
	json_flag(json, "undecoded_trace", file && has_undecoded_trace(file));
}

void health_json(struct json *json, const char *key, const struct recording *recording,
		 const struct tally *tally)
{
	json_open_block(json, key, '{');
	json_number(json, "gaps", tally_gap_count(tally));
	json_open(json, "gaps_by_cause", '{');
	for (size_t i = 0; i < COUNT_OF(causes); i++)
		json_number(json, causes[i].key, tally->gaps[causes[i].cause]);
	json_close(json, '}');
	json_decimal(json, "lost_share", (uint64_t)(tally_lost_share(tally) * 1e6), 6);
	json_number(json, "lost_bytes", tally->lost_bytes);
	json_number(json, "unmapped_gaps", tally->unmapped_gaps);
	json_number(json, "guest_gaps", tally->guest_gaps);
	json_number(json, "time_reversals", tally->time_reversals);
	json_flag(json, "partly_untraced", recording_is_partly_untraced(recording));
	add_file_losses(json, recording->file);

	struct missing_file file;
	json_open_block(json, "missing_files", '[');
	for (size_t index = 0; missing_file_next(recording->images, tally, &index, &file);) {
		json_open(json, NULL, '{');
		json_string(json, "path", file.description->path);
		json_string(json, "build_id", build_id_text(&file.description->build_id).digits);
		json_number(json, "gaps", file.gaps);
		json_string(json, "problem", problem_of(&file));
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static const char *undecoded_trace_name(uint32_t type)
{
	static const char *const names[] = {
		[AUXTRACE_INTEL_BTS] = "an Intel BTS trace",
		[AUXTRACE_CS_ETM] = "a CoreSight trace",
		[AUXTRACE_S390_CPUMSF] = "an s390 CPUMSF trace",
		[AUXTRACE_HISI_PTT] = "a HiSilicon PTT trace",
	};
	return type < COUNT_OF(names) && names[type] ? names[type] : "a trace of an unknown kind";
}

void health_file_warnings(const struct perf_file *file, struct text *text)
{
	if (!file)
		return;
	const struct aux_index *aux = perf_file_aux(file);
	uint64_t places = perf_file_record_count(file, RECORD_LOST);
	uint64_t samples = perf_file_lost_samples(file);

	if (has_undecoded_trace(file)) {
		text_name(text, perf_file_name(file), 0);
		text_printf(text,
			    " has %s, which hindtrace does not decode, so no result includes it; "
			    "perf inject --itrace can turn a trace into samples\n",
			    undecoded_trace_name(aux->type));
	}
	if (has_foreign_stacks(perf_file_header(file))) {
		text_name(text, perf_file_name(file), 0);
		text_string(
			text,
			" has copies of stacks, which hindtrace does not unwind without the "
			"registers of x86-64 or aarch64, so user code has no callers; record with --call-graph fp\n");
	}
	if (places) {
		text_printf(text, "the kernel dropped records in %" PRIu64 " place%s of ", places,
			    plural(places));
		text_name(text, perf_file_name(file), 0);
		text_string(text, ", so samples or names may be missing; script --show-lost-events "
				  "shows where, and a larger -m for record prevents it\n");
	}
	if (samples) {
		text_name(text, perf_file_name(file), 0);
		text_printf(text,
			    " has %" PRIu64 " lost sample%s, so counts are too low; "
			    "record with a longer period or a larger -m\n",
			    samples, plural(samples));
	}
	if (aux->collisions) {
		text_name(text, perf_file_name(file), 0);
		text_printf(
			text,
			" has sample collisions in %" PRIu64
			" place%s: the processor took no sample "
			"while it followed a slow operation, so counts are too low; record with a longer period\n",
			aux->collisions, plural(aux->collisions));
	}
}

static void warn_of_gaps(const struct recording *recording, const struct tally *tally,
			 struct text *text)
{
	const char *separator = " (";

	text_name(text, recording->name, 0);
	text_string(text, ": ");
	add_summary(tally, text);
	for (const struct cause *cause = causes; cause < causes + COUNT_OF(causes); cause++) {
		if (!tally->gaps[cause->cause])
			continue;
		text_printf(text, "%s%s: %" PRIu64, separator, cause->name,
			    tally->gaps[cause->cause]);
		separator = ", ";
	}
	text_string(text, ")\n");
}

static void start_chain_warning(uint64_t count, uint64_t all, const char *kind, struct text *text)
{
	text_grouped(text, count, 0);
	text_string(text, " of ");
	text_grouped(text, all, 0);
	text_printf(text, " %s end%s in " TRUNCATION_NAME ", because ", kind,
		    count == 1 ? "s" : "");
}

static const struct image *first_absent_file(const struct image_set *images)
{
	for (size_t i = 0; i < image_set_count(images); i++) {
		const struct image *image = image_set_at(images, i);
		if (image_describe(image)->kind == IMAGE_FILE && image_problem(image))
			return image;
	}
	return NULL;
}

static void warn_of_chains(const struct recording *recording, const struct chain_counts *counts,
			   struct text *text)
{
	if (counts->past_copy) {
		start_chain_warning(counts->past_copy, counts->unwound, "unwound stacks", text);
		text_string(
			text,
			"too little of the stack was copied; --call-graph dwarf,65528 copies the most\n");
	}
	if (counts->not_followed) {
		const struct image *absent = first_absent_file(recording->images);
		start_chain_warning(counts->not_followed, counts->unwound, "unwound stacks", text);
		text_string(
			text,
			"a frame has neither unwind information nor a frame pointer, or is not in the copy");
		text_string(text, absent ? "; " : "");
		text_name(text, absent ? image_problem(absent) : "", 0);
		text_char(text, '\n');
	}
	if (counts->never_came) {
		start_chain_warning(counts->never_came, counts->deferred, "deferred call chains",
				    text);
		text_string(text,
			    "the user-mode part never came: its record was lost, or its thread "
			    "stayed in the kernel until the recording ended\n");
	}
	if (counts->too_deep) {
		start_chain_warning(counts->too_deep, counts->derived, "rebuilt stacks", text);
		text_string(text, "only the innermost ");
		text_grouped(text, MOST_DERIVED_FRAMES, 0);
		text_string(text, " frames are kept\n");
	}
}

void health_warnings(const struct recording *recording, const struct tally *tally,
		     struct text *text)
{
	if (tally && tally_gap_count(tally))
		warn_of_gaps(recording, tally, text);
	if (recording_is_partly_untraced(recording)) {
		text_name(text, recording->name, 0);
		text_printf(text, " is partly untraced: %s\n", untraced_advice);
	}
	if (tally && tally->guest_gaps)
		text_printf(text, "guest code ran at %" PRIu64 " gap%s: %s\n", tally->guest_gaps,
			    plural(tally->guest_gaps), guest_advice);
	if (tally && tally->time_reversals)
		text_printf(text, "the clock went back %" PRIu64 " time%s: %s\n",
			    tally->time_reversals, plural(tally->time_reversals), reversal_advice);
	if (tally)
		warn_of_chains(recording, &tally->chains, text);
	add_guessed_names(recording, "", ": ", text);

	struct missing_file file;
	size_t count = 0;
	for (size_t index = 0; missing_file_next(recording->images, tally, &index, &file);) {
		if (++count > MOST_FILE_WARNINGS)
			continue;
		add_file_name(&file, text);
		text_string(text, ": ");
		text_name(text, problem_of(&file), 0);
		text_char(text, '\n');
	}
	if (count > MOST_FILE_WARNINGS)
		text_printf(text, "%zu more files could not be used; hindtrace info lists them\n",
			    count - MOST_FILE_WARNINGS);
}
