// SPDX-License-Identifier: Apache-2.0
/* Decides which rails a total adds, and explains the choice. No I/O.
 * See docs/reference/totals.md. */
#pragma once

#include "hal/meter.h"

#define TOTAL_NONE SIZE_MAX

/* What the driver and the configuration say about adding a rail to others. */
struct total_facts {
	/* False for imports, Android's rails and old traces, which are added by their tree alone.
	 */
	bool has_scope;
	enum scope scope;
	bool counter, imported, may_overlap;
	/* The configuration says that it overlaps no other rail. */
	bool separate;
	/* Rails of one stream with the same number, other than 0, are separate parts of one whole.
	 */
	uint32_t sibling_group;
	/* Likewise for counters that had equal values. Confirmed if they also rose together. */
	uint32_t mirror_group;
	bool mirror_confirmed;
};

enum total_status {
	TOTAL_ADDED,
	/* An added rail contains it. */
	TOTAL_CONTAINED,
	TOTAL_REVERSE,
	/* The rest are reasons to leave a rail out. */
	TOTAL_UNREADABLE,
	TOTAL_NO_READINGS,
	TOTAL_NEVER_MOVED,
	TOTAL_BELOW_CHILDREN,
	TOTAL_MIRROR,
	TOTAL_IDLE,
	TOTAL_NOT_CHOSEN,
};

struct total_rail {
	const char *name;
	/* An index, or TOTAL_NONE. */
	size_t parent;
	uint32_t machine;
	size_t stream;
	bool reverse;
	struct total_facts facts;
	/* NAN if unknown. */
	double joules, mean_w, resolution_s;
	uint64_t gaps;
	/* What flowed the other way. */
	double reverse_j;
	/* Its counter moved, and then stood still for much too long. */
	bool frozen;

	/* Set by total_decide(). */
	enum total_status status;
	/* The rail that shows the same counter, or TOTAL_NONE. */
	size_t original;
	/* Its children's energy: the plain sum, and as much as is surely not counted twice. */
	double children_j, proven_j;
};

/* A meter or rail that is left out. Its strings belong to the total. */
struct total_omission {
	char *name;
	enum total_status reason;
	/* May be NULL. */
	char *detail;
};

/* Zeroed, it is empty. */
struct total {
	/* One machine's rails are listed together. The total frees the array, but not the names. */
	struct total_rail *rails;
	size_t count;
	struct total_omission *omissions;
	size_t omission_count;
	/* A rail that gave no energy still conflicts, so that the total does not come and go. */
	bool keep_idle;

	/* Set by total_decide(). The figures hold only if it exists. */
	bool exists;
	size_t parts;
	double joules, mean_w;
	uint64_t gaps;
	/* A meter that belongs in it failed. */
	bool partial;
	/* Nothing but the kind of meter says that its parts are separate. */
	bool assumed;
	/* Two parts that may share energy, or NULL. Then there is no total. */
	const struct total_rail *conflict[2];
};

void total_done(struct total *total);

/* Notes a meter or rail that is not among `rails`. */
void total_omit(struct total *total, const char *name, enum total_status reason,
		const char *detail);
/* Call it once, when the rails and omissions are filled in. */
void total_decide(struct total *total);

/* A counter that did not move. */
bool total_rail_is_still(const struct total_rail *rail);
/* The same, where that cannot be its true energy. */
bool total_rail_is_dead(const struct total_rail *rail);
/* A supply that gave nothing. */
bool total_rail_is_idle_supply(const struct total_rail *rail);
/* A supply in the total that also took energy in, which only another source can have given. */
bool total_rail_was_charged(const struct total_rail *rail);

/* Whether leaving a rail out for this reason makes the total partial. */
static inline bool total_reason_is_failure(enum total_status reason)
{
	return reason >= TOTAL_UNREADABLE && reason <= TOTAL_BELOW_CHILDREN;
}

/* The name of a reason in JSON and in traces. */
const char *total_reason_key(enum total_status reason);
/* An unknown key counts as an unreadable meter. */
enum total_status total_reason_from_key(const char *key);

/* What the total holds and leaves out, or NULL if there is none. The caller frees it. */
char *total_describe(const struct total *total);
/* Passes each warning to `take`, which frees it. */
void total_warn(const struct total *total, void (*take)(void *context, char *warning),
		void *context);
