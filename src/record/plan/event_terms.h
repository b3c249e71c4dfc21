/* What follows an event's name: /TERM=VALUE,.../ and the letters that modify it. */
#ifndef RECORD_PLAN_EVENT_TERMS_H
#define RECORD_PLAN_EVENT_TERMS_H

#include "record/plan/event.h"

/* The length of @text up to the first of @stops that is not between single quotes. */
size_t unquoted_length(const char *text, const char *stops);

int event_apply_terms(struct event_list *list, struct event *event, const char *terms,
		      struct hind_error *err);
int event_apply_modifiers(struct event *event, const char *letters, struct hind_error *err);

#endif
