// SPDX-License-Identifier: Apache-2.0
/*
 * The input is a sysfs tree, from which meters are found, named and read:
 *
 *	@FOLDER/DEVICE [ADDRESS]
 *	ATTRIBUTE=FIRST READ|SECOND READ
 *
 * In a value, ~ is a newline. The tree stays in memory, so this file stands in for
 * hal/sysfs/sysfs.c.
 */
#include "hal/sysfs/sysfs.h"

#include <math.h>
#include <sys/param.h>

#include "agent/record/rail_rules.h"
#include "agent/sampler/poller.h"
#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/odpm_text.h"
#include "hal/backends/search.h"
#include "tests/fuzz/fuzz.h"

enum {
	MAX_FILES = 256,
	TICKS = 8,
};

struct file {
	const char *device, *address, *name, *values;
};

static struct file files[MAX_FILES];
static size_t file_count, open_count, tick;

static void load_tree(char *text)
{
	struct file file = {};

	for (file_count = 0; text && file_count < MAX_FILES;) {
		char *line = strsep(&text, "\n");

		if (*line == '@') {
			file.device = strsep(&line, " ") + 1;
			file.address = line;
		} else if (file.device && strchr(line, '=')) {
			file.name = strsep(&line, "=");
			file.values = line;
			files[file_count++] = file;
			while ((line = strchr(line, '~')))
				*line = '\n';
		}
	}
}

static ssize_t read_file(const struct attribute *attribute, char *text, size_t size)
{
	const char *value = files[attribute->fd].values;

	for (size_t i = 0; i < tick && strchr(value, '|'); i++)
		value = strchr(value, '|') + 1;
	if (*value == '!')
		return -ENODEV;
	size = MIN(size, strcspn(value, "|"));
	memcpy(text, value, size);
	return (ssize_t)size;
}

static void close_file(struct attribute *attribute)
{
	CHECK(open_count--);
}

static int open_file(const struct controls *controls, const char *name, struct attribute *attribute)
{
	static const struct attribute_ops ops = { read_file, close_file };

	FOR_EACH(file, files, file_count) {
		if (strcmp(file->name, name) != 0 || strcmp(file->device, controls->folder) != 0)
			continue;
		if (*file->values == '?')
			return -EACCES;
		*attribute = (struct attribute){ &ops, .fd = (int)(file - files) };
		open_count++;
		return 0;
	}
	return -ENOENT;
}

static int write_file(const struct controls *controls, const char *name, const char *text)
{
	fuzz_fail(__FILE__, __LINE__, "finding and reading meters changes no setting");
}

static void free_controls(struct controls *controls)
{
	free(controls->folder);
	free(controls);
}

static struct controls *new_controls(const struct device *device)
{
	static const struct controls_ops ops = { open_file, write_file, free_controls };
	struct controls *controls = xcalloc(1, sizeof(*controls));

	*controls = (struct controls){ &ops, xstrdup(device->path) };
	return controls;
}

void sysfs_for_each_device(const char *root, const char *directory, const char *prefix,
			   device_visitor *visit, struct inventory *inventory)
{
	FOR_EACH(first, files, file_count) {
		const char *name = text_after_prefix(
			text_after_prefix(first->device, basename(directory)), "/");

		if (!text_after_prefix(name, prefix) || !*name || strchr(name, '/') ||
		    (first > files && first[-1].device == first->device))
			continue;

		struct device device = { new_controls, .address = first->address,
					 .path = first->device, .directory = directory };

		FOR_EACH(file, files, file_count)
			if (file->device == first->device)
				device_add_attribute_name(&device, file->name);
		device.chip = device_read_text(&device, "name");
		visit(inventory, &device);
		device_done(&device);
	}
}

void sysfs_use_device_subfolder(struct device *device)
{
	CHECK(device->hardware_path);
}

/* An accepted number is the one that the C library reads. */
static void check_number(const char *text)
{
	double number;

	if (attribute_parse_number(text, &number) == 0)
		CHECK(isfinite(number) && number == strtod(text, NULL));
}

static void check_odpm(char *text)
{
	struct odpm_text parsed;

	if (odpm_parse(text, &parsed) < 0)
		return;
	CHECK(parsed.time_ms > 0 && parsed.time_ms < NEVER / NS_PER_MS);
	CHECK(parsed.line_count <= ODPM_MAX_LINES);
	FOR_EACH(line, parsed.lines, parsed.line_count) {
		CHECK(line->channel >= -1 && line->channel < ODPM_MAX_LINES);
		CHECK(line->start_ms <= parsed.time_ms && !strchr(line->rail, '\n'));
	}
}

/* Whatever a meter says, energy never falls, and it rises no faster than a rail can draw. */
static void check_energy(struct meter *meter, size_t channel)
{
	struct poller poller = {};
	struct ring ring = {};
	const struct energy *energy = &poller.energy;
	int64_t first_ns = 0;

	ring_resize(&ring, 4 * (size_t)TICKS);
	energy_set_channel(&poller.energy, &meter->channels[channel]);
	poller_set_request(&poller,
			   &(struct rail_request){ 400 * NS_PER_MS,
						   .calibration = { 1, 0, DEFAULT_MAX_POWER_W } },
			   0);
	for (tick = 0; tick < TICKS; tick++) {
		int64_t now = (int64_t)(tick + 1) * 400 * NS_PER_MS;
		struct energy before = *energy;
		struct reading reading = {};
		int error = (meter->ops->refresh ? meter->ops->refresh(meter, now) : 0)
				    ?: meter->ops->read(meter, channel, now, &reading);

		if (!error && meter->ops->read_volts_amps)
			meter->ops->read_volts_amps(meter, channel, now);
		CHECK(error <= 0 && reading.time_ns >= 0);
		reading.time_ns = reading.time_ns ?: now;
		if (reading.time_ns > now + NS_PER_S)
			continue;
		poller_add_attempt(&poller, &ring,
				   &(struct attempt){ now, now, now, error, .reading = reading });
		first_ns = MIN(first_ns ?: NEVER, reading.time_ns);
		CHECK(energy->forward.uj >= before.forward.uj);
		CHECK(energy->reverse.uj >= before.reverse.uj);
		/* A counter may have saved up a second's energy for any one reading. */
		CHECK((double)(energy->forward.uj + energy->reverse.uj) * 1e-6 <=
		      DEFAULT_MAX_POWER_W * (double)tick *
			      (1 + seconds_from_ns(now + NS_PER_S - first_ns)));
	}
	ring_done(&ring);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = fuzz_text(data, size);
	struct rails rails = {};

	load_tree(text);
	FOR_EACH(file, files, file_count) {
		AUTO_FREE char *value = xstrdup(file->values);

		check_number(value);
		check_odpm(value);
	}
	tick = 0;

	struct inventory *inventory = inventory_discover(&(struct sources){ .sysfs = "" });

	rails_update_from_inventory(&rails, inventory);
	CHECK(!rails_configure(&rails, &(struct config){}));
	check_rails(&rails);
	FOR_EACH(meter, inventory->meters, inventory->meter_count) {
		CHECK((*meter)->update_ns >= 0);
		for (size_t i = 0; i < (*meter)->channel_count; i++)
			check_energy(*meter, i);
	}
	rails_done(&rails);
	inventory_free(inventory);
	CHECK(!open_count);
	return 0;
}
