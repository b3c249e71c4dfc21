#include "api/handle.h"

#include "api/sized.h"
#include "api/survey.h"
#include "base/thread_pool.h"

static bool update_progress(void *context, uint64_t done, uint64_t total)
{
	const struct hind_options *options = context;
	return options->progress(options->context, done, total) == 0;
}

struct progress handle_progress(struct hind_recording *handle)
{
	return (struct progress){ .update = handle->options.progress ? update_progress : NULL,
				  .context = &handle->options };
}

const char *handle_name(struct hind_recording *handle, const char *name)
{
	pthread_mutex_lock(&handle->name_lock);
	const char *copy = name_pool_intern(&handle->names, name);
	pthread_mutex_unlock(&handle->name_lock);
	return copy;
}

static int check_options(const struct hind_options *options, struct hind_error *err)
{
	if (options->flags & ~(uint32_t)(HIND_OPEN_MANGLED | HIND_OPEN_RAW | HIND_OPEN_TIMELINE))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "libhindtrace %s does not know the flags %#x; use a later version",
			    hind_version(), options->flags);
	if (options->jobs > POOL_MOST_WORKERS)
		return fail(err, HIND_ERR_ARGUMENT, "%u jobs is over the limit of %d",
			    options->jobs, POOL_MOST_WORKERS);
	if (options->images && options->images[0] && !(options->flags & HIND_OPEN_RAW))
		return fail(err, HIND_ERR_ARGUMENT,
			    "images are only for a raw trace; for a recording's files, set symfs");
	if (options->vmlinux && access(options->vmlinux, R_OK) != 0)
		return fail_errno(err, "cannot read the vmlinux %s", options->vmlinux);
	return 0;
}

/* Points *@string, which may be NULL, to a copy. */
static int keep(struct hind_recording *handle, const char **string, struct hind_error *err)
{
	return !*string || (*string = handle_name(handle, *string)) ? 0 : fail_memory(err);
}

static int keep_images(struct hind_recording *handle, struct hind_error *err)
{
	for (const char *const *given = handle->options.images; given && *given; given++) {
		const char *copy = handle_name(handle, *given);
		if (!copy || !vec_push(&handle->images, copy))
			return fail_memory(err);
	}
	handle->options.images = NULL;
	return 0;
}

static int open_handle(struct hind_recording *handle, const struct hind_options *given,
		       struct hind_error *err)
{
	struct hind_options *options = &handle->options;
	TRY(sized_options_read(given, "hind_options", err, options, sizeof(*options)));
	TRY(check_options(options, err));

	const char **strings[] = { &handle->path, &options->symfs, &options->buildid_dir,
				   &options->kallsyms, &options->vmlinux };
	for (size_t i = 0; i < COUNT_OF(strings); i++)
		TRY(keep(handle, strings[i], err));
	TRY(keep_images(handle, err));

	struct recording_options opening = {
		.path = handle->path,
		.raw = options->flags & HIND_OPEN_RAW,
		.images = handle->images.items,
		.image_count = handle->images.count,
		.search = { .symfs = options->symfs,
			    .build_id_cache = options->buildid_dir,
			    .kallsyms = options->kallsyms,
			    .vmlinux = options->vmlinux,
			    .mangled = options->flags & HIND_OPEN_MANGLED },
		.jobs = options->jobs,
	};
	TRY(recording_open(&opening, err, &handle->recording));

	const char *problem = image_set_kallsyms_problem(handle->recording->images);
	if (problem && options->warn)
		options->warn(options->context, problem);
	return 0;
}

struct hind_recording *handle_create(const char *path)
{
	struct hind_recording *handle = calloc(1, sizeof(*handle));
	if (!handle)
		return NULL;
	handle->path = path;
	handle->process = getpid();
	pthread_mutex_init(&handle->name_lock, NULL);
	pthread_mutex_init(&handle->survey_lock, NULL);
	decode_session_init(&handle->flow_code);
	return handle;
}

int hind_open(const char *path, const struct hind_options *options, struct hind_error *err,
	      struct hind_recording **out)
{
	if (!path || !out)
		return fail(err, HIND_ERR_ARGUMENT,
			    "hind_open() needs a path, and a place for the recording");
	struct hind_recording *handle = handle_create(path);
	if (!handle)
		return fail_memory(err);

	int status = open_handle(handle, options, err);
	if (status < 0)
		hind_close(handle);
	else
		*out = handle;
	return status;
}

void hind_close(struct hind_recording *recording)
{
	/* At a fork, the parent's other threads may have been amid any change. */
	if (!recording || recording->process != getpid())
		return;
	survey_destroy(recording->survey);
	decode_session_deinit(&recording->flow_code);
	recording_close(recording->recording);
	pthread_mutex_destroy(&recording->name_lock);
	pthread_mutex_destroy(&recording->survey_lock);
	vec_free(&recording->images);
	name_pool_free(&recording->names);
	free(recording);
}

const struct hind_error *hind_damage(const struct hind_recording *recording)
{
	return recording_damage(recording->recording);
}
