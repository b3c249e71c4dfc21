#include "recording/pack.h"

#include "image/archived.h"
#include "image/files.h"

static void plan_parts(const struct perf_file *file, struct archive_plan *plan)
{
	size_t count = perf_file_part_count(file);
	bool is_directory = count > 1 || perf_file_header(file)->directory;

	archive_plan_recording(plan, perf_file_name(file), perf_file_time(file));
	for (size_t i = 0; i < count; i++) {
		struct input part = perf_file_part(file, i);
		struct path suffix = i ? path_of("/data%s", strrchr(part.name, '.'))
				       : path_of("%s", is_directory ? "/data" : "");
		archive_plan_part(plan, suffix.text, &part);
	}
}

static bool traces_kernel(const struct recording *recording)
{
	if (!recording->has_flow)
		return false;
	vec_for_each(event, &recording_header(recording)->events)
		if (!(*event)->attr.exclude_kernel)
			return true;
	return false;
}

int pack_recording(const struct recording *recording, struct output *output,
		   struct progress progress, struct text *lacking, struct hind_error *err,
		   size_t *file_count)
{
	AUTO(archive_plan_free) struct archive_plan plan = { 0 };

	plan_parts(recording->file, &plan);
	TRY(image_set_plan_archive(recording->images, traces_kernel(recording), progress, &plan,
				   lacking, err));
	*file_count = plan.files.count;
	return archive_write(&plan, output, progress, err);
}
