#include "recording/list.h"

int hind_list_recordings(const char *path,
			 void (*take)(void *context, enum hind_listed kind, const char *text),
			 void *context, struct hind_error *err)
{
	if (!path || !take)
		return fail(err, HIND_ERR_ARGUMENT,
			    "hind_list_recordings() needs a path, and a function that takes them");
	AUTO(recording_list_free) struct recording_list list = { 0 };
	TRY(recording_list_add(&list, path, err));

	vec_for_each(listed, &list.recordings)
		take(context, listed->is_doubtful ? HIND_LISTED_DOUBTFUL : HIND_LISTED_RECORDING,
		     listed->path);
	for (char *line = (char *)text_terminated(&list.notes), *end; (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = '\0';
		take(context, HIND_LISTED_WARNING, line);
	}
	return 0;
}
