#include "cli/table_size.h"

#include <sys/ioctl.h>

enum { LEAST_SCREEN_ROWS = 20 };

uint64_t table_rows_on_screen(unsigned other_rows)
{
	struct winsize screen;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen))
		return 0;
	return max_u64(screen.ws_row, LEAST_SCREEN_ROWS + other_rows) - other_rows;
}
