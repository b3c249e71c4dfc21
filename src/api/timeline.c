#include "api/reader.h"
#include "api/survey.h"

struct box_reader {
	struct window_reader *window;
	box_list boxes;
	size_t given;
	bool ended;
};

static int open_timeline(void *reader, const struct request *request, struct hind_error *err)
{
	const struct trace_survey *survey;
	struct time_window window = { .from = request->start,
				      .to = request->end,
				      .resolution = request->resolution,
				      .filter = &request->filter,
				      .progress = handle_progress(request->handle) };

	TRY(survey_of(request->handle, err, &survey));
	return window_reader_open(survey->overview, &window, err,
				  &((struct box_reader *)reader)->window);
}

static ptrdiff_t read_boxes(void *reader, void *items, size_t count, struct hind_error *err)
{
	struct box_reader *timeline = reader;

	while (timeline->given == timeline->boxes.count && !timeline->ended) {
		timeline->given = timeline->boxes.count = 0;
		int more = window_reader_next(timeline->window, err, &timeline->boxes);
		TRY(more);
		timeline->ended = !more;
	}
	count = min_u64(count, timeline->boxes.count - timeline->given);
	if (count)
		memcpy(items, timeline->boxes.items + timeline->given,
		       count * sizeof(struct hind_box));
	timeline->given += count;
	return (ptrdiff_t)count;
}

static void close_timeline(void *reader)
{
	struct box_reader *timeline = reader;

	window_reader_close(timeline->window);
	vec_free(&timeline->boxes);
}

const struct reader_kind timeline_reader = {
	.type = "hind_box",
	.item_size = sizeof(struct hind_box),
	.reader_size = sizeof(struct box_reader),
	.needs_flow = true,
	.open = open_timeline,
	.read = read_boxes,
	.close = close_timeline,
};
