/* libarchive's functions. It brings libxml2 and ICU with it, so it is loaded on demand. */
#ifndef ARCHIVE_LIBARCHIVE_H
#define ARCHIVE_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>

#include "base/on_demand.h"

#define LIBARCHIVE_FUNCTIONS(X)              \
	X(archive_entry_filetype)            \
	X(archive_entry_free)                \
	X(archive_entry_hardlink)            \
	X(archive_entry_new)                 \
	X(archive_entry_pathname)            \
	X(archive_entry_set_mode)            \
	X(archive_entry_set_mtime)           \
	X(archive_entry_set_pathname)        \
	X(archive_entry_set_size)            \
	X(archive_entry_size)                \
	X(archive_errno)                     \
	X(archive_error_string)              \
	X(archive_filter_code)               \
	X(archive_filter_count)              \
	X(archive_read_data)                 \
	X(archive_read_free)                 \
	X(archive_read_header_position)      \
	X(archive_read_new)                  \
	X(archive_read_next_header)          \
	X(archive_read_open)                 \
	X(archive_read_support_filter_bzip2) \
	X(archive_read_support_filter_gzip)  \
	X(archive_read_support_filter_xz)    \
	X(archive_read_support_filter_zstd)  \
	X(archive_read_support_format_empty) \
	X(archive_read_support_format_raw)   \
	X(archive_read_support_format_tar)   \
	X(archive_write_close)               \
	X(archive_write_data)                \
	X(archive_write_finish_entry)        \
	X(archive_write_free)                \
	X(archive_write_header)              \
	X(archive_write_new)                 \
	X(archive_write_open)                \
	X(archive_write_set_bytes_per_block) \
	X(archive_write_set_format_gnutar)

struct libarchive {
	LIBARCHIVE_FUNCTIONS(ON_DEMAND_MEMBER)
};

static inline int libarchive_load(struct hind_error *err, struct libarchive *out)
{
	static const char *const names[] = { LIBARCHIVE_FUNCTIONS(ON_DEMAND_NAME) NULL };

	return load_on_demand("libarchive.so.13", names, err, out);
}

#endif
