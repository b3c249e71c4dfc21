/* How good are stacks that are estimated from LBR samples? Takes recordings with a PT trace and
 * tracepoints. From each it makes what a machine with only LBR would have recorded, and compares
 * the estimates from that with the exact stacks, call by call. */
#include <stdio.h>

#include "base/quantity.h"
#include "perfdata/writer.h"
#include "samples/chains/derived.h"
#include "samples/samples.h"

/* At one instruction a cycle and 4 GHz, this is perf's 4,000 samples a second. */
#define SAMPLING "i1000000icr"

enum { REGISTERS = 32, LBR_EVENT = 0, TRACEPOINT_EVENT = 1 };

/* The hardware's ring: a call overwrites the oldest entry, and a return clears the newest. */
struct registers {
	struct perf_branch calls[REGISTERS];
	unsigned top, valid;
};

/* Return addresses in `addresses`, innermost first. */
struct truth {
	size_t first, count;
};

struct score {
	uint64_t samples, estimated, right, with_caller, true_calls, found_calls;
};

struct trial {
	struct perf_event events[2];
	struct perf_writer *writer;
	VEC(struct registers) threads;
	VEC(uint64_t) addresses;
	VEC(struct truth) truths;
	struct score score;
};

static void trial_free(struct trial *trial)
{
	perf_writer_close(trial->writer);
	vec_free(&trial->threads);
	vec_free(&trial->addresses);
	vec_free(&trial->truths);
}

static void follow_branch(struct registers *lbr, const struct item *item)
{
	uint32_t kind = item->detail.flags;
	if (kind == (BRANCH_TAKEN | BRANCH_CALL)) {
		lbr->top = (lbr->top + 1) % REGISTERS;
		lbr->calls[lbr->top] =
			(struct perf_branch){ .from = item->sample.ip, .to = item->sample.addr };
		lbr->valid += lbr->valid < REGISTERS;
	} else if (kind == (BRANCH_TAKEN | BRANCH_RETURN)) {
		lbr->top = (lbr->top + REGISTERS - 1) % REGISTERS;
		lbr->valid -= lbr->valid > 0;
	}
}

static bool keep_truth(struct trial *trial, const struct perf_sample *sample)
{
	struct truth truth = { .first = trial->addresses.count };
	struct chain_reader reader = chain_reader_of(sample);
	chain_next(&reader); /* the sample's own address */
	for (; chain_next(&reader); truth.count++)
		if (!vec_push(&trial->addresses, reader.frame.address))
			return false;
	return vec_push(&trial->truths, truth);
}

static int translate(void *context, const struct item *item, struct hind_error *err)
{
	struct trial *trial = context;
	if (!vec_extend_to(&trial->threads, item->context.thread->index + 1) ||
	    (item->record && !keep_truth(trial, &item->sample)))
		return fail_memory(err);
	struct registers *lbr = &trial->threads.items[item->context.thread->index];
	if (item->sample.event->attr.sample_type & SAMPLE_ADDR) {
		follow_branch(lbr, item);
		return 0;
	}

	struct perf_branch branches[REGISTERS];
	for (unsigned at = 0; at < lbr->valid; at++)
		branches[at] = lbr->calls[(lbr->top + REGISTERS - at) % REGISTERS];
	struct perf_sample sample = item->sample;
	sample.event = &trial->events[item->record ? TRACEPOINT_EVENT : LBR_EVENT];
	sample.id = sample.event->ids[0];
	sample.branches = branches;
	sample.branch_count = lbr->valid;
	sample.branch_hw_index = lbr->top;
	perf_write_sample(trial->writer, &sample);
	return 0;
}

static bool calls_return_to(const uint64_t *calls, const uint64_t *returns, size_t count)
{
	enum { LONGEST_CALL = 8 };
	for (size_t at = 0; at < count; at++)
		if (returns[at] - calls[at] > LONGEST_CALL)
			return false;
	return true;
}

/* An estimate is right if its calls were all open, one inside the other. */
static int judge(void *context, const struct item *item, struct hind_error *err)
{
	(void)err;
	struct trial *trial = context;
	if (item->sample.event->index != TRACEPOINT_EVENT)
		return 0;
	const struct truth *truth = &trial->truths.items[trial->score.samples++];
	struct chain_reader reader = chain_reader_of(&item->sample);
	while (chain_next(&reader) && !is_estimate_mark(reader.frame.address))
		continue;
	if (!chain_next(&reader)) /* the target of the innermost call */
		return 0;

	trial->score.estimated++;
	trial->score.true_calls += truth->count;
	for (size_t missed = 0; missed + reader.left <= truth->count; missed++) {
		if (calls_return_to(reader.next, &trial->addresses.items[truth->first + missed],
				    reader.left)) {
			trial->score.right++;
			trial->score.with_caller += !missed;
			trial->score.found_calls += reader.left;
			break;
		}
	}
	return 0;
}

/* The feature that gives the number of registers. */
static void describe_hardware(struct perf_writer *writer)
{
	const struct {
		uint32_t count, name_size;
		char name[12];
		uint32_t value_size;
		char value[4];
	} caps = { .count = 1,
		   .name_size = sizeof(caps.name),
		   .name = "branches",
		   .value_size = sizeof(caps.value),
		   .value = "32" };
	perf_write_feature(writer, FEATURE_CPU_PMU_CAPS, &caps, sizeof(caps));
}

static int write_lbr_recording(struct trial *trial, const struct recording *traced,
			       const char *path, struct hind_error *err)
{
	static const uint64_t ids[] = { 1, 2 };
	const uint64_t fields = SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME;
	trial->events[LBR_EVENT] = (struct perf_event){
		.attr = { .sample_type = fields | SAMPLE_BRANCH_STACK,
			  .branch_sample_type = BRANCH_SAMPLE_CALL_STACK | BRANCH_SAMPLE_HW_INDEX },
		.name = "cycles:u",
		.ids = &ids[0],
		.id_count = 1
	};
	trial->events[TRACEPOINT_EVENT] =
		(struct perf_event){ .attr = { .type = EVENT_TRACEPOINT, .sample_type = fields },
				     .name = "tracepoint",
				     .ids = &ids[1],
				     .id_count = 1 };

	AUTO(output_close) struct output output = { .fd = -1 };
	AUTO(tally_free) struct tally tally = { 0 };
	struct source_options options = { 0 };
	TRY(itrace_parse(SAMPLING, err, &options.itrace));
	TRY(output_create(path, err, &output));
	TRY(perf_writer_open(&output, PERF_FORM_FILE, trial->events, 2, err, &trial->writer));
	describe_hardware(trial->writer);
	TRY(samples_visit_all(traced, &options, translate, trial, err, &tally));
	TRY(perf_writer_finish(trial->writer, err));
	return output_commit(&output, err);
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static int measure(const char *path, uint64_t age, struct hind_error *err)
{
	AUTO_TEXT struct text copy = { 0 };
	text_printf(&copy, "%s.lbr", path);
	AUTO_RECORDING struct recording *traced = NULL, *sampled = NULL;
	AUTO(trial_free) struct trial trial = { 0 };
	if (copy.failed)
		return fail_memory(err);
	TRY(recording_open(&(struct recording_options){ .path = path }, err, &traced));
	TRY(write_lbr_recording(&trial, traced, text_terminated(&copy), err));

	AUTO(tally_free) struct tally tally = { 0 };
	struct source_options options = { .chains.estimate_age = age };
	TRY(recording_open(&(struct recording_options){ .path = text_terminated(&copy) }, err,
			   &sampled));
	TRY(samples_visit_all(sampled, &options, judge, &trial, err, &tally));

	const struct score *score = &trial.score;
	printf("%8llu %9.1f%% %6.1f%% %11.1f%% %5.1f%%  %s\n", (unsigned long long)score->samples,
	       percent(score->estimated, score->samples), percent(score->right, score->estimated),
	       percent(score->with_caller, score->estimated),
	       percent(score->found_calls, score->true_calls), path);
	return 0;
}

int main(int count, char **arguments)
{
	struct hind_error err;
	uint64_t age;
	if (count < 3 || parse_duration(arguments[1], &err, &age) < 0) {
		fputs("usage: estimate_accuracy AGE RECORDING...\n", stderr);
		return 2;
	}
	puts(" samples  estimated   right  with caller  calls");
	for (int at = 2; at < count; at++) {
		if (measure(arguments[at], age, &err) < 0) {
			fprintf(stderr, "estimate_accuracy: %s\n", err.message);
			return 1;
		}
	}
	return 0;
}
