/* The server of `hindtrace view`. It is part of the command, and not of the library. */
#ifndef VIEW_VIEW_H
#define VIEW_VIEW_H

#include "profile/annotation.h"

struct viewer;

struct viewer_options {
	uint16_t port;		     /* 0 for any that is free */
	const struct filter *filter; /* never NULL */
	struct chain_options chains;
	struct annotation_options source; /* only what says where source files are */
};

/* It answers requests from now on, on threads of its own. @recording, which may be a sum, and the
 * filter must outlive it. */
int viewer_start(struct recording *recording, struct viewer_options options, struct hind_error *err,
		 struct viewer **out);
/* As in "http://127.0.0.1:PORT/TOKEN/". */
const char *viewer_address(const struct viewer *viewer);
/* Makes the pass that most requests wait for. *@tally lives as long as @viewer. */
int viewer_read(struct viewer *viewer, struct progress progress, struct hind_error *err,
		const struct tally **tally);
/* Cancels the requests that are under way. Accepts NULL. */
void viewer_stop(struct viewer *viewer);

#endif
