#include "base/suggest.h"

#include <ctype.h>

enum { LONGEST_NAME = 47 };

static bool same_letter(char a, char b)
{
	return tolower((uint8_t)a) == tolower((uint8_t)b);
}

/* Adding, dropping or changing a letter costs 1, and so does swapping two neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = i + j;
				continue;
			}
			size_t least = cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]);
			least = min_u64(least, min_u64(cost[i - 1][j], cost[i][j - 1]) + 1);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = min_u64(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_consider(struct suggestion *suggestion, const char *name)
{
	size_t length = strlen(name);
	if (length > LONGEST_NAME || suggestion->length > LONGEST_NAME)
		return;

	size_t distance = edit_distance(suggestion->typed, suggestion->length, name, length);
	bool close_enough = 3 * distance <= max_u64(length, suggestion->length) + 1;
	if (close_enough && (!suggestion->best || distance < suggestion->distance)) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}
