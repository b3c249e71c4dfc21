#include <stdio.h>

#include "hindtrace.h"

int main(void)
{
	printf("hindtrace %s\n", hind_version());
	return 0;
}
