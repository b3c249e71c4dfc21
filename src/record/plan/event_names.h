/* What the name of an event stands for. */
#ifndef RECORD_PLAN_EVENT_NAMES_H
#define RECORD_PLAN_EVENT_NAMES_H

#include "record/plan/event.h"

/* Appends the events that @name means: a built-in event, a raw one, a PMU or one of a PMU's
 * events/. Gives 1, or 0 if it is none of these. With @each_core_type, an event of a processor
 * with several types of core becomes one for each type that is recorded. */
int add_named_event(struct event_list *list, const char *name, bool each_core_type,
		    struct hind_error *err);
/* Both parts may have wildcards. */
int add_tracepoints(struct event_list *list, const char *subsystem, const char *name,
		    struct hind_error *err);
/* @text is ADDRESS[/LENGTH][:ACCESS][:MODIFIERS], and is left at the modifiers. */
int add_breakpoint(struct event_list *list, char **text, struct hind_error *err);

/* Fails with the best explanation of why there is no such event. */
int refuse_event_name(const struct event_list *list, const char *name, struct hind_error *err);

#endif
