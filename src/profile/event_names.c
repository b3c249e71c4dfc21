#include "profile/event_names.h"

#include <string.h>

/* A tracepoint's name has a colon too, but what follows that is not all modifiers. */
static size_t length_without_modifiers(const char *event)
{
	const char *colon = strrchr(event, ':');
	bool has_modifiers = colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")];

	return has_modifiers ? (size_t)(colon - event) : strlen(event);
}

bool events_are_alike(const char *a, const char *b)
{
	size_t length = length_without_modifiers(a);
	return length == length_without_modifiers(b) && !strncmp(a, b, length);
}

static bool counts_level(const char *event, char letter)
{
	const char *modifiers = event + length_without_modifiers(event);
	return strchr(modifiers, letter) || !strpbrk(modifiers, "ukh");
}

bool events_add_up(const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	return events_are_alike(a, b) && counts_level(a, 'u') == counts_level(b, 'u') &&
	       counts_level(a, 'k') == counts_level(b, 'k');
}
