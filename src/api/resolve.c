#include "api/handle.h"
#include "api/sized.h"

enum { MOST_FRAMES = 256 };

static uint64_t time_to_ask(uint64_t time)
{
	return time ? time : END_OF_TIME;
}

const char *hind_thread_name(const struct hind_recording *recording, int32_t tid, uint64_t time)
{
	const struct system *system = recording->recording->system;
	const struct thread *thread = system_thread(system, tid, time_to_ask(time));
	uint64_t until;

	return thread->tid == -1 ? NULL : system_comm(system, thread, time_to_ask(time), &until);
}

/* The address may be a trace's, whose clock lags behind the records', or a sample's. */
static const struct mapping *find_mapping(const struct recording *recording, int32_t tid,
					  uint64_t time, uint64_t address)
{
	/* All threads of a raw trace run the programs that the user named. */
	const struct thread *thread =
		system_thread(recording->system, recording->file ? tid : 0, time);
	uint64_t until;
	struct space for_traces = system_code_space(recording->system, thread, time, &until);
	struct space for_samples = system_space(recording->system, thread, time);

	const struct mapping *mapping =
		space_find(recording->has_flow ? &for_traces : &for_samples, address);
	return mapping ? mapping
		       : space_find(recording->has_flow ? &for_samples : &for_traces, address);
}

static struct hind_location locate(struct image *image, uint64_t offset)
{
	const struct symbol *symbol = image_symbol_at(image, offset);

	return (struct hind_location){
		.dso = image_describe(image)->path,
		.dso_offset = offset,
		.symbol = symbol ? image_symbol_name(image, symbol) : NULL,
		.symbol_offset = symbol ? offset - symbol->start : 0,
	};
}

int hind_resolve(struct hind_recording *recording, int32_t tid, uint64_t time, uint64_t address,
		 struct hind_location *frames, size_t count, size_t size, struct hind_error *err)
{
	TRY(sized_room_check(frames, count, size, "hind_location", sizeof(*frames), err));
	const struct mapping *mapping =
		find_mapping(recording->recording, tid, time_to_ask(time), address);
	if (!mapping)
		return 0;

	uint64_t offset = mapping_offset(mapping, address);
	struct hind_location location = locate(mapping->image, offset);
	struct source_frame sources[MOST_FRAMES];
	size_t depth = image_source_at(mapping->image, offset, sources, MOST_FRAMES);
	TRY(image_set_check(recording->recording->images, err));
	if (!depth)
		sources[depth++] = (struct source_frame){ 0 };

	count = min_u64(count, depth);
	for (size_t i = 0; i < count; i++) {
		location.inlined = i + 1 < depth;
		location.function = sources[i].function || location.inlined ? sources[i].function
									    : location.symbol;
		location.source_file = sources[i].file;
		location.line = sources[i].line;
		frames[i] = location;
	}
	sized_results_spread(frames, count, sizeof(*frames), size);
	return (int)count;
}
