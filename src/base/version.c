#include "hindtrace.h"

const char *hind_version(void)
{
	return HIND_VERSION;
}
