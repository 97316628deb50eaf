// SPDX-License-Identifier: Apache-2.0
/* Reads one NVIDIA GPU, without waking it or keeping it awake. */
#pragma once

#include "hal/backends/nvml/nvml_api.h"
#include "hal/meter.h"

/* The index of a GPU that sysfs lists, which is opened by its PCI address instead. */
#define GPU_BY_ADDRESS (-1)

struct gpu {
	struct meter meter;
	struct nvml nvml;
	/* NVML's index, or GPU_BY_ADDRESS. With an index, the meter's address is the GPU's UUID. */
	int index;
	/* NULL while closed. An open GPU holds one reference to NVML. */
	struct nvml_device *handle;
	struct attribute runtime_status, control;
	/* When it was last checked for work, and when it last had any. 0 for never. */
	int64_t checked_ns, busy_ns;
	/* It is left alone until this time, so that it can fall asleep. */
	int64_t pause_end_ns;
	/* The pauses since it last slept. */
	unsigned pauses;
	/* The driver has said that it does not suspend this GPU. */
	bool never_sleeps;
};

/* Returns a closed GPU with no channel. */
struct gpu *gpu_new(const struct nvml *nvml, const struct device *device, int index);
/* Returns 1 if it sleeps, 0 if not, or a negative errno. It must not be opened while it sleeps. */
int gpu_is_asleep(const struct gpu *gpu);
/* Opening an open GPU does nothing, and so does closing a closed one. */
enum nvml_status gpu_open(struct gpu *gpu);
void gpu_close(struct gpu *gpu);
