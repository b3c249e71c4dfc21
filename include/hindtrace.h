/* libhindtrace: what a program did, from the hardware traces in perf.data files.
 *
 * Functions that can fail return 0, or a negative enum hind_status after filling in the
 * caller's struct hind_error. The library never prints or exits and has no mutable globals. */
#ifndef HINDTRACE_H
#define HINDTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum hind_status {
	HIND_OK = 0,
	HIND_ERR_MEMORY = -1,	   /* an allocation failed */
	HIND_ERR_SYSTEM = -2,	   /* a system call failed; see system_errno */
	HIND_ERR_FORMAT = -3,	   /* the input is not what it claims to be */
	HIND_ERR_UNSUPPORTED = -4, /* valid input that this version cannot handle */
	HIND_ERR_LIMIT = -5,	   /* the input is past a documented limit */
	HIND_ERR_ARGUMENT = -6,	   /* the caller asked for something that makes no sense */
	HIND_ERR_CANCELLED = -7,   /* the caller asked to stop */
};

#define HIND_NO_OFFSET UINT64_MAX

struct hind_error {
	int status;	    /* enum hind_status */
	int system_errno;   /* 0 unless a system call failed */
	uint64_t offset;    /* in the input, or HIND_NO_OFFSET */
	char message[1024]; /* names the file, the cause and what to do */
};

/* The library's version, such as "0.1.0". */
const char *hind_version(void);

#ifdef __cplusplus
}
#endif

#endif
