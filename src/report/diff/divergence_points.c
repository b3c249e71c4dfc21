#include "report/diff/divergence_points.h"

void name_point(const struct divergence *divergence, const struct function *function,
		struct code_place point, struct named_point *out)
{
	struct function_range range =
		function_range_at(divergence->functions, point.mapping, point.ip);

	out->function = function ? function : range.function;
	out->has_offset = point.mapping;
	out->offset = point.mapping ? mapping_offset(point.mapping, point.ip) : 0;
	out->into = range.start ? point.ip - range.start : 0;
	out->count = point.mapping ? image_source_at(point.mapping->image, out->offset, out->frames,
						     COUNT_OF(out->frames))
				   : 0;
	if (!out->count)
		out->frames[out->count++] = (struct source_frame){ 0 };
	for (size_t i = 0; i < out->count; i++)
		if (i + 1 == out->count || !out->frames[i].function)
			out->frames[i].function = out->function->name;
}
