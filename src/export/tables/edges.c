/* The counts that profiles for compilers are made of, for every program and library. */
#include "export/compilers/code_layout.h"
#include "export/tables/tables.h"
#include "samples/branch_counts.h"

#include <errno.h>

static const struct column columns[] = {
	{ .name = "dso", .type = DATUM_TEXT },
	{ .name = "build_id", .type = DATUM_TEXT },
	{ .name = "kind", .type = DATUM_TEXT },
	{ .name = "from_address", .type = DATUM_HEX },
	{ .name = "to_address", .type = DATUM_HEX },
	{ .name = "count", .type = DATUM_SIGNED },
	{ .name = "mispredicted", .type = DATUM_SIGNED },
	{ .name = "in_plt", .type = DATUM_SIGNED },
	{ .name = "code_start", .type = DATUM_HEX },
};

/* The file that rows are being made for. */
struct edge_rows {
	struct table_writer *writer;
	struct image *image;
	struct build_id_text build_id;
	struct binary file;
	struct plt_sections plt;
};

static struct datum address_of(const struct edge_rows *rows, struct image_offset site)
{
	uint64_t address = 0;
	bool is_inside =
		site.image == rows->image && binary_address_of(&rows->file, site.offset, &address);
	return datum_if(is_inside, address);
}

static int add_row(const struct edge_rows *rows, const struct link *link, const char *kind,
		   struct hind_error *err)
{
	struct datum from = address_of(rows, link->from), to = address_of(rows, link->to);
	if ((!from.present && !to.present) || !table_wants_next_row(rows->writer))
		return 0;

	const struct datum row[COUNT_OF(columns)] = {
		datum_text(image_describe(rows->image)->path),
		datum_text(rows->build_id.digits),
		datum_text(kind),
		from,
		to,
		datum_number(link->count),
		datum_number(link->mispredicted),
		datum_number(from.present && plt_sections_hold(&rows->plt, from.number)),
		datum_number(llvm_code_start(&rows->file)),
	};
	return table_add_row(rows->writer, row, err);
}

static int add_links(const struct edge_rows *rows, const struct links *links, const char *kind,
		     struct hind_error *err)
{
	vec_for_each(link, &links->list)
		if (link->from.image == rows->image || link->to.image == rows->image)
			TRY(add_row(rows, link, kind, err));
	return 0;
}

static int add_file(struct export_job *job, struct table_writer *writer, struct image *image,
		    const struct edge_counts *counts, struct hind_error *err)
{
	struct edge_rows rows = { .writer = writer,
				  .image = image,
				  .build_id = build_id_text(image_build_id(image)) };
	int failure = binary_open_image(image, &rows.file);
	if (failure == ENOMEM)
		return fail_memory(err);
	if (failure)
		text_printf(&job->notes, "%s is left out, since its addresses need the file\n",
			    image_describe(image)->path);

	int status = 0;
	if (rows.file.segments.count) {
		rows.plt = plt_sections_of(&rows.file);
		status = add_links(&rows, &counts->edges, "branch", err);
		status = status ? status : add_links(&rows, &counts->ranges, "range", err);
	}
	binary_close(&rows.file);
	return status;
}

static int fill(struct export_job *job, struct table_writer *writer, struct hind_error *err)
{
	const struct profile_options *options = &job->options.profile;
	const struct image_set *images = job->recording->images;
	AUTO(edge_counts_free) struct edge_counts counts = { 0 };
	TRY(branch_counts_take(job->recording, options->filter, options->progress, err, &counts,
			       &job->profile.tally));

	AUTO_FREE bool *has_edges = calloc(image_set_count(images) + 1, sizeof(*has_edges));
	if (!has_edges)
		return fail_memory(err);
	vec_for_each(edge, &counts.edges.list) {
		if (edge->from.image)
			has_edges[image_describe(edge->from.image)->index] = true;
		if (edge->to.image)
			has_edges[image_describe(edge->to.image)->index] = true;
	}

	TRY(table_begin(writer, columns, COUNT_OF(columns), err));
	for (size_t i = 0; i < image_set_count(images); i++) {
		struct image *image = image_set_at(images, i);
		if (has_edges[i] && image_describe(image)->kind == IMAGE_FILE)
			TRY(add_file(job, writer, image, &counts, err));
	}
	return 0;
}

static size_t list_columns(struct column *out)
{
	memcpy(out, columns, sizeof(columns));
	return COUNT_OF(columns);
}

const struct table_kind edges_table = { .name = "edges",
					.list_columns = list_columns,
					.fill = fill };
