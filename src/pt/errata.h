/* Faults of some processors' trace units, by the names that Intel's specification updates use. */
#ifndef PT_ERRATA_H
#define PT_ERRATA_H

#include "base/core.h"

/* Three more need no flag, as no correct trace looks like them: BDM70, SKL014 and SKL168. */
enum pt_erratum {
	ERRATUM_BDM64 = 1 << 0,	 /* the branch just before an abort may be wrong */
	ERRATUM_SKD007 = 1 << 1, /* an OVF may overwrite the tail of a CYC */
	ERRATUM_SKD010 = 1 << 2, /* the FUP after an OVF may be dropped */
	ERRATUM_SKD022 = 1 << 3, /* a VM entry that ends tracing may send a FUP */
	ERRATUM_APL11 = 1 << 4,	 /* a TIP.PGD may follow an OVF */
	ERRATUM_APL12 = 1 << 5,	 /* a FUP may follow an OVF although tracing is off */
	ERRATUM_SKZ84 = 1 << 6,	 /* in a guest, a TMA may be wrong and a byte too long */
};

/* @cpu is as in a recording, "GenuineIntel,6,85,4", or FAMILY/MODEL[/STEPPING] in decimal. False
 * if it is neither. A model that is not known has no errata. */
bool pt_errata_of(const char *cpu, unsigned *errata);

#endif
