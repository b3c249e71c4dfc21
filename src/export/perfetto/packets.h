/* The few packets of Perfetto's trace format that a timeline of calls needs. */
#ifndef EXPORT_PERFETTO_PACKETS_H
#define EXPORT_PERFETTO_PACKETS_H

#include "base/text.h"
#include "system/system.h"

/* Comes first. */
void perfetto_add_start(struct text *out);
/* Comes before the first slice with this @name_id, which is not 0. */
void perfetto_add_name(struct text *out, uint64_t name_id, const char *name);

/* Tracks have numbers of the caller's choosing, other than 0. @cpu is as from track_cpu().
 * @process_label is shown beside the name of the process, and may be NULL. */
void perfetto_add_thread(struct text *out, uint64_t track, const struct system *system,
			 const struct thread *thread, int32_t cpu, const char *process_label);
void perfetto_add_child_track(struct text *out, uint64_t track, uint64_t parent, const char *name);

/* Begins a slice, or with a @name_id of 0 ends the innermost one. Perfetto sorts these by time,
 * and keeps the order of those with equal times. */
void perfetto_add_edge(struct text *out, uint64_t track, uint64_t time, uint64_t name_id);
size_t perfetto_edge_size(uint64_t track, uint64_t time, uint64_t name_id);
/* Begins a slice whose name is rare. */
void perfetto_add_named_start(struct text *out, uint64_t track, uint64_t time, const char *name);
/* An instant at the tail of the arrow with this number, or at its head. The tail comes first. */
void perfetto_add_arrow_end(struct text *out, uint64_t track, uint64_t time, const char *name,
			    uint64_t arrow, bool is_head);

#endif
