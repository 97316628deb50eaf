// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/nvml/gpu.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "hal/backends/backends.h"

#define RUNTIME_STATUS "power/runtime_status"
#define CHECK_PERIOD_NS NS_PER_S
/* An idle GPU is read for this long. That time doubles with each pause in which it stays awake. */
#define IDLE_NS (3 * NS_PER_S)
#define MAX_DOUBLINGS 7
/* Longer than the driver takes to suspend a GPU that nothing uses. */
#define PAUSE_NS (15 * NS_PER_S)

static int status_is_suspended(const struct attribute *runtime_status)
{
	return attribute_starts_with(runtime_status, "suspend");
}

int gpu_is_asleep(const struct gpu *gpu)
{
	return status_is_suspended(&gpu->runtime_status);
}

/* Looks at all the GPUs in the driver's folder, which holds this one. */
static bool any_gpu_sleeps(const struct gpu *gpu)
{
	const char *own = gpu->meter.path;
	char path[PATH_MAX];
	bool found = false;

	(void)snprintf(path, sizeof(path), "%.*s", (int)(path_file_name(own) - own), own);

	DIR *folder = opendir(path);

	for (struct dirent *entry; folder && !found && (entry = readdir(folder));) {
		struct attribute status = {};

		(void)snprintf(path, sizeof(path), "%s/" RUNTIME_STATUS, entry->d_name);
		(void)attribute_adopt(&status, openat(dirfd(folder), path, O_RDONLY | O_CLOEXEC));
		found = status_is_suspended(&status) > 0;
		attribute_close(&status);
	}
	if (folder)
		closedir(folder);
	return found;
}

static enum nvml_status find_handle(const struct gpu *gpu, struct nvml_device **handle)
{
	const struct nvml *nvml = &gpu->nvml;
	char uuid[NVML_TEXT_MAX + 1] = "";

	if (gpu->index == GPU_BY_ADDRESS)
		return NVML_CALL(nvml, by_address, gpu->meter.address, handle);

	enum nvml_status status = NVML_CALL(nvml, by_index, (unsigned)gpu->index, handle)
					  ?: NVML_CALL(nvml, uuid, *handle, uuid, NVML_TEXT_MAX);

	/* Compare the UUID, because NVML renumbers the GPUs when one is removed. */
	return status ?: text_equal(uuid, gpu->meter.address) ? NVML_OK : NVML_NOT_FOUND;
}

enum nvml_status gpu_open(struct gpu *gpu)
{
	struct nvml_device *handle = NULL;

	if (gpu->handle)
		return NVML_OK;

	/* A plain init opens every GPU, and so would wake the others. */
	enum nvml_status status = gpu->index == GPU_BY_ADDRESS && any_gpu_sleeps(gpu)
					  ? NVML_CALL(&gpu->nvml, init_with_flags, NVML_NO_ATTACH)
					  : NVML_CALL(&gpu->nvml, init);

	if (status)
		return status;
	status = find_handle(gpu, &handle);
	if (status)
		(void)NVML_CALL(&gpu->nvml, shutdown);
	else
		gpu->handle = handle;
	gpu->meter.opened_ns = now_ns();
	return status;
}

void gpu_close(struct gpu *gpu)
{
	if (gpu->handle)
		(void)NVML_CALL(&gpu->nvml, shutdown);
	gpu->handle = NULL;
}

static bool can_sleep(const struct gpu *gpu)
{
	return attribute_starts_with(&gpu->control, "auto") > 0 &&
	       attribute_starts_with(&gpu->runtime_status, "active") > 0;
}

/*
 * Distributions set power/control to auto for every GPU, but the driver suspends only a few. This
 * file is not kept open, because the driver would then hold up the system's suspend.
 */
static bool driver_never_suspends(const struct gpu *gpu)
{
	const char *own = gpu->meter.path, *below_root = strstr(own, "/" NVIDIA_DIRECTORY);
	struct attribute power = {};
	char path[PATH_MAX], text[64] = "";

	(void)snprintf(path, sizeof(path), "%.*s/../proc/driver/nvidia/gpus/%s/power",
		       below_root ? (int)(below_root - own) : 0, own, gpu->meter.address);
	(void)(attribute_open(&power, path) ?: attribute_read(&power, text, sizeof(text)));
	attribute_close(&power);

	const char *status = text_after_prefix(text, "Runtime D3 status:") ?: "";

	status += strspn(status, " ");
	return text_after_prefix(status, "Disabled") || text_after_prefix(status, "Not supported");
}

static bool has_work(const struct gpu *gpu)
{
	struct nvml_utilization utilization = {};
	unsigned count = 0;

	return (NVML_CALL(&gpu->nvml, utilization, gpu->handle, &utilization) == NVML_OK &&
		utilization.gpu) ||
	       NVML_CALL(&gpu->nvml, processes, gpu->handle, &count, NULL) == NVML_BUFFER_TOO_SMALL;
}

/* A GPU never sleeps while it is open and polled, so an idle one is closed for a while. */
static void pause_if_idle(struct gpu *gpu, int64_t now)
{
	if (gpu->never_sleeps || now - gpu->checked_ns < CHECK_PERIOD_NS)
		return;
	gpu->checked_ns = now;
	if (!gpu->busy_ns || !can_sleep(gpu) || has_work(gpu))
		gpu->busy_ns = now;
	if (now - gpu->busy_ns < IDLE_NS << gpu->pauses)
		return;
	gpu->never_sleeps = driver_never_suspends(gpu);
	if (gpu->never_sleeps)
		return;
	gpu_close(gpu);
	gpu->pause_end_ns = now + PAUSE_NS;
	gpu->busy_ns = 0;
	gpu->pauses = MIN(gpu->pauses + 1, MAX_DOUBLINGS);
	gpu->meter.warning = "it is not read for a while when it is idle, so that it can sleep; to "
			     "read it all the time, write 'on' to its power/control";
}

static void reset_idle_timers(struct gpu *gpu)
{
	gpu->checked_ns = gpu->busy_ns = gpu->pause_end_ns = 0;
	gpu->pauses = 0;
}

static int handle_nvml_error(struct gpu *gpu, enum nvml_status status)
{
	if (status == NVML_TIMEOUT || status == NVML_NO_DATA || status == NVML_NOT_READY)
		return -METER_NO_DATA;
	gpu_close(gpu);
	/* A GPU that slept during the search was only assumed to have a counter. */
	if (status == NVML_UNSUPPORTED || status == NVML_NO_FUNCTION)
		return -METER_REWIRED;
	gpu->meter.warning = nvml_explain(status);
	return -METER_GONE;
}

static int read_counter(struct gpu *gpu, struct reading *reading)
{
	unsigned long long mj = 0;
	enum nvml_status status = NVML_CALL(&gpu->nvml, energy, gpu->handle, &mj);

	if (status)
		return handle_nvml_error(gpu, status);
	if (mj > INT64_MAX / 1000)
		return -METER_GARBAGE;
	*reading = (struct reading){ .value = (int64_t)mj * 1000 };
	return 0;
}

static int read_power(struct gpu *gpu, struct reading *reading)
{
	unsigned mw = 0;
	enum nvml_status status = NVML_CALL(&gpu->nvml, power, gpu->handle, &mw);

	if (status)
		return handle_nvml_error(gpu, status);
	/* A GPU that is awake always draws power. */
	return mw ? reading_set(reading, mw * 1e6) : -METER_NO_DATA;
}

static int gpu_read(struct meter *meter, size_t channel, int64_t now, struct reading *reading)
{
	struct gpu *gpu = (struct gpu *)meter;
	int asleep = gpu_is_asleep(gpu);

	if (asleep || meter->point_needed)
		reset_idle_timers(gpu);
	if (asleep || now < gpu->pause_end_ns)
		return asleep < 0 ? asleep : -METER_ASLEEP;

	enum nvml_status status = gpu_open(gpu);

	if (status)
		return handle_nvml_error(gpu, status);

	int error = meter->channels[channel].method == METHOD_COUNTER ? read_counter(gpu, reading)
								      : read_power(gpu, reading);

	if (gpu->handle)
		pause_if_idle(gpu, now);
	return error;
}

static void gpu_close_until_needed(struct meter *meter)
{
	gpu_close((struct gpu *)meter);
	meter->warning = NULL;
}

static void gpu_done(struct meter *meter)
{
	struct gpu *gpu = (struct gpu *)meter;

	gpu_close(gpu);
	attribute_close(&gpu->runtime_status);
	attribute_close(&gpu->control);
}

struct gpu *gpu_new(const struct nvml *nvml, const struct device *device, int index)
{
	static const struct meter_ops ops = { .read = gpu_read,
					      .idle = gpu_close_until_needed,
					      .done = gpu_done };
	struct gpu *gpu = meter_new(sizeof(*gpu), &ops, "nvml", device);

	gpu->nvml = *nvml;
	gpu->index = index;
	/* A kernel without runtime power management has neither file, and nothing sleeps there. */
	if (index == GPU_BY_ADDRESS) {
		(void)device_open(device, RUNTIME_STATUS, &gpu->runtime_status);
		(void)device_open(device, "power/control", &gpu->control);
	}
	return gpu;
}
