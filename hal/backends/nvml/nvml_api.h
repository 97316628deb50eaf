// SPDX-License-Identifier: Apache-2.0
/* The part of NVIDIA's management library that is used here. It is loaded at run time. */
#pragma once

#include <stdbool.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"
#define NVML_TEXT_MAX 96
/* A flag of init_with_flags(): do not open a GPU until its handle is asked for. */
#define NVML_NO_ATTACH 2

enum nvml_status {
	NVML_OK = 0,
	NVML_UNSUPPORTED = 3,
	NVML_NO_PERMISSION = 4,
	NVML_NOT_FOUND = 6,
	NVML_BUFFER_TOO_SMALL = 7,
	NVML_NO_DRIVER = 9,
	NVML_TIMEOUT = 10,
	NVML_NO_LIBRARY = 12,
	NVML_NO_FUNCTION = 13,
	NVML_GPU_LOST = 15,
	NVML_NEEDS_RESET = 16,
	NVML_BLOCKED = 17,
	NVML_VERSION_MISMATCH = 18,
	NVML_NO_DATA = 21,
	NVML_NOT_READY = 27,
	NVML_NO_GPU = 28,
};

struct nvml_device;

/* How much of the recent time each part was busy, in percent. */
struct nvml_utilization {
	unsigned gpu, memory;
};

/* Each row has our name for a function, its symbol and its parameters. */
#define NVML_FUNCTIONS(X)                                                                         \
	X(init, nvmlInit_v2, void)                                                                \
	X(init_with_flags, nvmlInitWithFlags, unsigned flags)                                     \
	X(shutdown, nvmlShutdown, void)                                                           \
	X(count, nvmlDeviceGetCount_v2, unsigned *count)                                          \
	X(by_index, nvmlDeviceGetHandleByIndex_v2, unsigned index, struct nvml_device **device)   \
	X(by_address, nvmlDeviceGetHandleByPciBusId_v2, const char *address,                      \
	  struct nvml_device **device)                                                            \
	X(name, nvmlDeviceGetName, struct nvml_device *device, char *text, unsigned size)         \
	X(uuid, nvmlDeviceGetUUID, struct nvml_device *device, char *text, unsigned size)         \
	X(capability, nvmlDeviceGetCudaComputeCapability, struct nvml_device *device, int *major, \
	  int *minor)                                                                             \
	X(energy, nvmlDeviceGetTotalEnergyConsumption, struct nvml_device *device,                \
	  unsigned long long *mj)                                                                 \
	X(power, nvmlDeviceGetPowerUsage, struct nvml_device *device, unsigned *mw)               \
	X(utilization, nvmlDeviceGetUtilizationRates, struct nvml_device *device,                 \
	  struct nvml_utilization *utilization)                                                   \
	X(processes, nvmlDeviceGetComputeRunningProcesses, struct nvml_device *device,            \
	  unsigned *count, void *processes)

#define NVML_MEMBER(member, symbol, ...) enum nvml_status (*(member))(__VA_ARGS__);

/* A function that the library lacks is NULL, so call them through NVML_CALL(). */
struct nvml {
	NVML_FUNCTIONS(NVML_MEMBER)
};

#define NVML_CALL(nvml, function, ...) \
	((nvml)->function ? (nvml)->function(__VA_ARGS__) : NVML_NO_FUNCTION)

/* The library is never unloaded, since a hung call may still be inside it. */
enum nvml_status nvml_load(struct nvml *nvml);
/* Returns a string constant with the cause of an error, and what to do about it. */
const char *nvml_explain(enum nvml_status status);
