/* The copies of pages that a software recorder saves in a code file. A copy always supplies the
 * code. Its names are those of the file whose page it patches, or else a JIT compiler's. */
#ifndef SYSTEM_SAVED_PAGES_H
#define SYSTEM_SAVED_PAGES_H

#include "system/model.h"

/* A process, from its fork or exec to its next exec. */
struct saving_process {
	int32_t pid;
	uint32_t index;			     /* a parent's is lower */
	const struct saving_process *parent; /* whose code it inherited, or NULL */
	struct image *jitdump;		     /* that it has announced, or NULL */
	VEC(struct saved_page *) generated;  /* the copies that patch no file, in order */
	const char *code_path;		     /* of the file that has them, as recorded */
};

struct saved_pages {
	struct system *system;
	/* The recording is a software recorder's, so no code is to be taken from a jitdump. */
	bool supply_all_code;
	VEC(struct saving_process *) processes;
	struct table by_memory; /* and by its era */
};

void saved_pages_free(struct saved_pages *pages);

/* Deals with @mapping, which @task has made, if it is of a saved page or announces a jitdump that
 * is only to give names. False if it is left to the caller. */
bool saved_pages_take(struct saved_pages *pages, const struct system_task *task,
		      const struct mapping *mapping);
void saved_pages_inherit(struct saved_pages *pages, const struct system_task *child,
			 const struct system_task *parent);

#endif
