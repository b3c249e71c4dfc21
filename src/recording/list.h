/* The recordings that some paths name, each of which is one recording or a folder of them. */
#ifndef RECORDING_LIST_H
#define RECORDING_LIST_H

#include "base/error.h"
#include "base/text.h"
#include "base/vec.h"

struct listed_recording {
	char *path;
	/* It is compressed or a tar file, and its name does not say that it holds a recording. */
	bool is_doubtful;
};

/* All zero is an empty one. */
struct recording_list {
	VEC(struct listed_recording) recordings; /* in the order given, and a folder's by name */
	struct text notes;			 /* a line for each folder within a folder */
};

/* A recording that is a directory, as perf record --threads makes it, is no such folder. */
bool is_folder_of_recordings(const char *path);

/* Fails if there is nothing at @path. */
int recording_list_add(struct recording_list *list, const char *path, struct hind_error *err);
void recording_list_free(struct recording_list *list);

#endif
