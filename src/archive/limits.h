/* What the reader refuses, and the writer therefore never makes. */
#ifndef ARCHIVE_LIMITS_H
#define ARCHIVE_LIMITS_H

enum {
	/* An archive may grow to the allowance plus this many times its own size. */
	ARCHIVE_MOST_GROWTH = 200,
	/* A recording that was compressed whole may grow as much as compressed records. Copied
	 * stacks differ so little that they shrink to a thousandth. */
	RECORDING_MOST_GROWTH = 4096,
	ARCHIVE_ALLOWANCE = 64 << 20,
	ARCHIVE_MOST_MEMBERS = 1000000,
	ARCHIVE_MOST_PARTS = 16384, /* the files of a recording that is a directory */
};

enum { TAR_BLOCK = 512, TAR_LONGEST_NAME = 99 };

#endif
