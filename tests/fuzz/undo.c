// SPDX-License-Identifier: Apache-2.0
/* The input is the undo log that a killed run left. It is applied to a meter in memory. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "hal/undo_log.h"
#include "tests/fuzz/fuzz.h"

static const struct undo_entry *saved;
static size_t saved_count;

static ssize_t read_one(const struct attribute *attribute, char *text, size_t size)
{
	*text = '1';
	return 1;
}

static void close_setting(struct attribute *attribute)
{
}

static int open_setting(const struct controls *controls, const char *name,
			struct attribute *attribute)
{
	static const struct attribute_ops ops = { read_one, close_setting };

	if (text_equal(name, "gone"))
		return -ENOENT;
	*attribute = (struct attribute){ &ops };
	return 0;
}

/* Only what the file has is written, and only within the meter's own folder. */
static int write_setting(const struct controls *controls, const char *name, const char *text)
{
	const char *slash = strchr(name, '/');
	bool is_saved = false;

	CHECK(*name && *name != '/' && !strstr(name, "..") && slash == strrchr(name, '/'));
	FOR_EACH(entry, saved, saved_count)
		is_saved |= entry->pending && !strncmp(entry->name, name, SETTING_TEXT_MAX - 1) &&
			    !strncmp(entry->before, text, SETTING_TEXT_MAX - 1);
	CHECK(is_saved);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct controls_ops ops = { open_setting, write_setting };
	static struct undo_log log;
	AUTO_FREE char *folder = fuzz_path("");
	struct meter meter = { .path = folder,
			       .chip = "chip",
			       .controls = &(struct controls){ &ops, folder } };

	CHECK(getenv("RAILTRACE_UNDO_DIR") || setenv("RAILTRACE_UNDO_DIR", folder, 0) == 0);
	saved = (const struct undo_entry *)data;
	saved_count = size / sizeof(*saved);
	undo_log_init(&log, &meter);

	AUTO_FREE char *path = xasprintf("%s/%s.undo", getenv("RAILTRACE_UNDO_DIR"), log.id);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	CHECK(fd >= 0 && write_all(fd, data, size) == 0);
	CHECK(!isinf(undo_file_original_value(&meter, "samples")));
	CHECK(undo_log_open(&log) == 0 && log.count <= MIN(saved_count, MAX_UNDO_ENTRIES));
	CHECK(undo_log_restore(&log) >= 0 && !log.count);
	undo_log_close(&log);
	/* Nothing is left to restore again. */
	CHECK(unlink(path) < 0 && errno == ENOENT);
	return 0;
}
