#include "pt/errata.h"

#include <ctype.h>

#include "base/prefix.h"

enum { MOST_MODELS = 16 };

static const struct generation {
	unsigned errata;
	uint8_t family, models[MOST_MODELS + 1];
} generations[] = {
	/* Broadwell */
	{ ERRATUM_BDM64, 6, { 61, 71, 79, 86 } },
	/* Skylake to Comet Lake, for clients */
	{ ERRATUM_SKD007 | ERRATUM_SKD010 | ERRATUM_SKD022, 6, { 78, 94, 142, 158, 165, 166 } },
	/* Cannon Lake to Rocket Lake */
	{ ERRATUM_SKD022, 6, { 102, 125, 126, 140, 141, 167, 168 } },
	/* Servers from Skylake on */
	{ ERRATUM_SKD022 | ERRATUM_SKZ84, 6, { 85, 106, 108, 143, 173, 174, 207 } },
	{ ERRATUM_SKD022 | ERRATUM_SKZ84, 19, { 1 } },
	/* Hybrids from Alder Lake on */
	{ ERRATUM_SKD022 | ERRATUM_APL11,
	  6,
	  { 151, 154, 170, 172, 181, 183, 186, 189, 191, 197, 198, 204, 213 } },
	{ ERRATUM_SKD022 | ERRATUM_APL11, 18, { 1, 3 } },
	/* Goldmont, and then later Atoms */
	{ ERRATUM_APL11 | ERRATUM_APL12, 6, { 92, 95 } },
	{ ERRATUM_APL11, 6, { 122, 134, 150, 156, 175, 182, 221 } },
};

static bool take_number(const char **at, unsigned long *number)
{
	char *end;
	if (!isdigit((unsigned char)**at))
		return false;
	*number = strtoul(*at, &end, 10);
	*at = end + (*end && strchr("/,", *end));
	return true;
}

bool pt_errata_of(const char *cpu, unsigned *errata)
{
	static const char vendor[] = "GenuineIntel,";
	unsigned long family, model, stepping;

	cpu += has_prefix(cpu, vendor) ? strlen(vendor) : 0;
	if (!take_number(&cpu, &family) || !take_number(&cpu, &model) ||
	    (*cpu && (!take_number(&cpu, &stepping) || *cpu)))
		return false;

	*errata = 0;
	for (size_t i = 0; i < COUNT_OF(generations); i++)
		for (const uint8_t *known = generations[i].models; *known; known++)
			if (family == generations[i].family && model == *known)
				*errata = generations[i].errata;
	return true;
}
