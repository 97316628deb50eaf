// SPDX-License-Identifier: Apache-2.0
#include "agent/energy/rail_spec.h"

#include <math.h>
#include <sys/param.h>

struct stated_resolution rail_resolution(const struct rail_spec *spec, unsigned point_flags,
					 int64_t timing_ns)
{
	double gain = fabs(spec->calibration.gain) ?: 1;

	return (struct stated_resolution){
		.may_lag = point_flags & POINT_MAY_LAG,
		.powers_down = spec->powers_down,
		.averages = spec->average_ns && spec->average_ns >= spec->update_ns,
		.update_ns = MAX(spec->update_ns, spec->average_ns),
		.timing_ns = timing_ns,
		.step_uj =
			point_flags & POINT_COUNTED ? fmax(spec->step_uj, 1) * gain : FINE_STEP_UJ,
	};
}
