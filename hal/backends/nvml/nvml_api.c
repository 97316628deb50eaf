// SPDX-License-Identifier: Apache-2.0
#include "hal/backends/nvml/nvml_api.h"

#include <dlfcn.h>

enum nvml_status nvml_load(struct nvml *nvml)
{
	void *library = dlopen(NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);

	if (!library)
		return NVML_NO_LIBRARY;
#define LOAD(member, symbol, ...) nvml->member = dlsym(library, #symbol);
	NVML_FUNCTIONS(LOAD)
	return NVML_OK;
}

const char *nvml_explain(enum nvml_status status)
{
	switch (status) {
	case NVML_UNSUPPORTED:
		return "NVML reports neither energy nor power for this GPU; use an external meter";
	case NVML_NO_PERMISSION:
	case NVML_BLOCKED:
		return "no permission to use NVIDIA's driver; give this user access to "
		       "/dev/nvidia*, and give the service the drop-in nvml.conf";
	case NVML_NOT_FOUND:
	case NVML_NO_GPU:
		return "NVML does not show this GPU; a container must be given it, as with --gpus";
	case NVML_NO_DRIVER:
		return "NVML cannot reach NVIDIA's driver; run nvidia-smi as root to load it, and "
		       "give the service the drop-in nvml.conf";
	case NVML_NO_LIBRARY:
		return NVML_LIBRARY " cannot be loaded; install the one for this driver (on "
				    "Debian, libnvidia-ml1)";
	case NVML_NO_FUNCTION:
		return NVML_LIBRARY " is too old; update NVIDIA's driver";
	case NVML_GPU_LOST:
	case NVML_NEEDS_RESET:
		return "the GPU is lost; reset it with 'nvidia-smi --gpu-reset', or reboot";
	case NVML_VERSION_MISMATCH:
		return "NVML and NVIDIA's driver have different versions, as after an upgrade; "
		       "reboot";
	default:
		return "NVML failed; see what nvidia-smi and the kernel's log say, and give the "
		       "service the drop-in nvml.conf";
	}
}
