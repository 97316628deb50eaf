// SPDX-License-Identifier: Apache-2.0
#include "agent/analysis/result/result.h"

#include "base/text.h"

void result_free(struct result *result)
{
	if (!result)
		return;
	FOR_EACH(rail, result->rails, result->rail_count) {
		free(rail->name);
		free(rail->alias);
	}
	free(result->rails);
	free(result->total.name);
	region_stats_list_done(&result->regions);
	metadata_done(&result->metadata);
	indicators_done(&result->indicators);
	warnings_done(&result->notes);
	free(result);
}

const struct result_rail *result_find_rail(const struct result *result, const char *name)
{
	FOR_EACH(rail, result->rails, result->rail_count)
		if (text_equal(rail->name, name))
			return rail;
	return NULL;
}
