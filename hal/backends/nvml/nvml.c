// SPDX-License-Identifier: Apache-2.0
/* Finds NVIDIA's GPUs. It asks sysfs first, since NVML would wake those that sleep. */
#include <fcntl.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"
#include "hal/backends/nvml/gpu.h"
#include "hal/sysfs/sysfs.h"

/* NVIDIA states no update period. Studies of the sensor find up to this. */
#define UPDATE_NS (100 * NS_PER_MS)
#define MAX_UNLISTED_GPUS 256
#define PCI_VENDOR "0x10de"

static void skip_with_reason(struct inventory *inventory, const struct device *device,
			     enum nvml_status status)
{
	inventory_skip(inventory, device, NULL, "%s", nvml_explain(status))->fixable =
		status != NVML_UNSUPPORTED && status != NVML_NOT_FOUND;
}

/* The power is a one-second mean on all GPUs after GA100, whose compute capability is 8.0. */
static bool reports_mean_power(const struct gpu *gpu)
{
	int major = 0, minor = 0;

	return NVML_CALL(&gpu->nvml, capability, gpu->handle, &major, &minor) || major > 8 ||
	       (major == 8 && minor > 0);
}

/* Changes the channel to the GPU's power, if the GPU has no counter. */
static enum nvml_status choose_counter_or_power(const struct gpu *gpu, struct channel *channel)
{
	unsigned long long mj;
	unsigned mw;
	enum nvml_status status = NVML_CALL(&gpu->nvml, energy, gpu->handle, &mj);

	if (status != NVML_UNSUPPORTED && status != NVML_NO_FUNCTION)
		return status;
	channel->method = METHOD_POWER;
	channel->step_uj = 0;
	channel->average_ns = reports_mean_power(gpu) ? NS_PER_S : 0;
	return NVML_CALL(&gpu->nvml, power, gpu->handle, &mw);
}

static const char *describe_measurement(const struct gpu *gpu, struct device *device,
					const struct channel *channel)
{
	char model[NVML_TEXT_MAX + 1] = "";

	if (!gpu->handle)
		return "a GPU that is asleep, and is read only while something else has woken it";
	(void)NVML_CALL(&gpu->nvml, name, gpu->handle, model, NVML_TEXT_MAX);

	AUTO_FREE char *name = text_to_valid_utf8(*model ? model : "the GPU", NVML_TEXT_MAX);

	return device_asprintf(device, "%s with its memory, from NVML's %s", name,
			       channel->method == METHOD_COUNTER ? "energy counter"
			       : channel->average_ns		 ? "one-second mean of its power"
								 : "instantaneous power");
}

static void add_gpu(struct inventory *inventory, const struct nvml *nvml, struct device *device,
		    int index)
{
	/* Every GPU that can sleep is new enough for a counter. */
	struct channel channel = {
		.id = "gpu",
		.label = "gpu",
		.subsystem = "gpu",
		.scope = SCOPE_COMPONENT,
		.method = METHOD_COUNTER,
		.step_uj = 1000,
		/* On Grace Hopper, the module's meter includes the GPU. */
		.may_overlap = inventory_find_role(inventory, "module/0"),
	};

	device->chip = "nvidia";
	/* A thread for each GPU, since a call can take milliseconds, or hang if the GPU is lost. */
	device->bus = device->address;

	struct gpu *gpu = gpu_new(nvml, device, index);
	enum nvml_status status =
		gpu_is_asleep(gpu) ? NVML_OK
				   : (gpu_open(gpu) ?: choose_counter_or_power(gpu, &channel));

	gpu->meter.update_ns = UPDATE_NS;
	if (status) {
		skip_with_reason(inventory, device, status);
	} else {
		channel.measures = describe_measurement(gpu, device, &channel);
		meter_add_channel(&gpu->meter, &channel);
	}
	inventory_add(inventory, &gpu->meter);
}

static void visit_driver_entry(struct inventory *inventory, struct device *device)
{
	struct nvml nvml;

	/* The driver's folder also has files of its own. */
	device->address = path_file_name(device->path);
	if (!strchr(device->address, ':'))
		return;
	if (nvml_load(&nvml))
		skip_with_reason(inventory, device, NVML_NO_LIBRARY);
	else
		add_gpu(inventory, &nvml, device, GPU_BY_ADDRESS);
}

static void add_gpu_by_index(struct inventory *inventory, const struct nvml *nvml, unsigned index)
{
	char uuid[NVML_TEXT_MAX + 1] = "";
	struct nvml_device *handle = NULL;
	struct device device = { .address = uuid };
	enum nvml_status status = NVML_CALL(nvml, by_index, index, &handle)
					  ?: NVML_CALL(nvml, uuid, handle, uuid, NVML_TEXT_MAX);

	device.path = device_asprintf(&device, "NVML's GPU %u", index);
	if (status)
		skip_with_reason(inventory, &device, status);
	else
		add_gpu(inventory, nvml, &device, (int)index);
	device_done(&device);
}

/* Whether there is an NVIDIA device but no driver. NVML would load the driver, and wake it. */
static bool has_gpu_without_driver(void)
{
	glob_t vendors = {};
	bool found = false;

	if (access("/dev/nvidiactl", F_OK) < 0)
		(void)glob("/sys/bus/pci/devices/*/vendor", GLOB_NOSORT, NULL, &vendors);
	FOR_EACH(path, vendors.gl_pathv, vendors.gl_pathc) {
		struct attribute vendor = {};

		(void)attribute_open(&vendor, *path);
		found |= attribute_starts_with(&vendor, PCI_VENDOR) > 0;
		attribute_close(&vendor);
	}
	globfree(&vendors);
	return found;
}

/* WSL and some sandboxes have NVML, but no GPU in sysfs. Returns false if there is no driver. */
static bool add_gpus_missing_from_sysfs(struct inventory *inventory)
{
	const struct device library = { .path = NVML_LIBRARY };
	struct nvml nvml;
	unsigned count = 0;

	if (nvml_load(&nvml) || has_gpu_without_driver())
		return false;

	enum nvml_status status = NVML_CALL(&nvml, init);

	if (status == NVML_OK) {
		status = NVML_CALL(&nvml, count, &count);
		for (unsigned i = 0; !status && i < count && i < MAX_UNLISTED_GPUS; i++)
			add_gpu_by_index(inventory, &nvml, i);
		(void)NVML_CALL(&nvml, shutdown);
	}
	if (status && status != NVML_NO_DRIVER && status != NVML_NO_GPU)
		skip_with_reason(inventory, &library, status);
	return status != NVML_NO_DRIVER;
}

/* Returns whether it is worth asking NVML again for GPUs that sysfs does not list. */
static bool add_gpus(struct inventory *inventory, const char *sysfs, bool try_unlisted)
{
	size_t before = inventory->meter_count + inventory->skipped_count;

	sysfs_for_each_device(sysfs, NVIDIA_DIRECTORY, "", visit_driver_entry, inventory);
	return try_unlisted && is_real_sysfs(sysfs) &&
	       inventory->meter_count + inventory->skipped_count == before &&
	       add_gpus_missing_from_sysfs(inventory);
}

/*
 * The stub library in NVIDIA's toolkit prints a warning on standard output, which may be JSON or a
 * trace. No other thread runs during the first search, so that output can be moved aside.
 */
static bool add_gpus_with_stdout_redirected(struct inventory *inventory, const char *sysfs)
{
	AUTO_CLOSE int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);

	(void)fflush(stdout);
	if (output >= 0)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	bool has_unlisted = add_gpus(inventory, sysfs, true);

	(void)fflush(stdout);
	if (output >= 0)
		dup2(output, STDOUT_FILENO);
	return has_unlisted;
}

static void discover(struct inventory *inventory, const struct sources *sources)
{
	static atomic_bool has_searched, has_unlisted;
	size_t first = inventory->meter_count;

	/* Opening a GPU can take seconds, so this leaves them open for a recording that follows. */
	if (!atomic_exchange(&has_searched, true)) {
		has_unlisted = add_gpus_with_stdout_redirected(inventory, sources->sysfs);
		return;
	}
	add_gpus(inventory, sources->sysfs, has_unlisted);
	/* The main loop frees the meters that it has already, and must not wait for NVML then. */
	for (size_t i = first; i < inventory->meter_count; i++)
		gpu_close((struct gpu *)inventory->meters[i]);
}

const struct backend nvml_backend = { .directory = NVIDIA_DIRECTORY, .discover = discover };
