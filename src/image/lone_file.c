#include "image/lone_file.h"

#include "image/internal.h"

/* Debug files are looked for beside this. realpath() refuses a link to a deleted file. */
static struct path true_name(const char *path)
{
	struct path name = { 0 };
	if (realpath(path, name.text))
		return name;
	ssize_t length = readlink(path, name.text, sizeof(name.text) - 1);
	return length > 0 ? path_of("%.*s", (int)length, name.text) : path_of("%s", path);
}

int lone_file_open(const char *path, struct hind_error *err, struct lone_file *out)
{
	*out = (struct lone_file){ 0 };
	TRY(image_set_create(NULL, err, &out->set));
	struct image *image = image_set_add(out->set, IMAGE_FILE, true_name(path).text, NULL);
	if (!image)
		return fail_memory(err);
	image->searched = true;
	image->code_finding.state = try_code(image, path) ? IMAGE_FOUND : IMAGE_UNUSABLE;
	image->bytes = span_of(image->code.bytes, image->code.size, false);
	out->image = image;
	out->code = image_binary(image);
	return image_set_check(out->set, err);
}

void lone_file_close(struct lone_file *file)
{
	image_set_destroy(file->set);
	*file = (struct lone_file){ 0 };
}
