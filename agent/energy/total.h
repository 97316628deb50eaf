// SPDX-License-Identifier: Apache-2.0
/* Decides which rails to add into a total without double counting. See docs/reference/totals.md. */
#pragma once

#include "base/warnings.h"
#include "hal/meter.h"

#define TOTAL_NONE SIZE_MAX

/* What the driver and the configuration say about adding a rail to others. */
struct total_facts {
	/*
	 * Whether `scope` is known. It is not for imports, Android's rails and old traces, whose
	 * overlaps are judged only by their parents.
	 */
	bool has_scope;
	enum scope scope;
	bool counter, imported, may_overlap;
	/* The configuration says that the rail overlaps no other rail. */
	bool separate;
	/* The loads that its meter is known to miss, or NULL. The facts do not own the string. */
	const char *excludes;
	/* Rails of one stream with the same nonzero group are known not to overlap. */
	uint32_t sibling_group;
	/*
	 * Counters that had equal values share a group number, as they may be one hardware counter.
	 * That is confirmed if they also rose together.
	 */
	uint32_t mirror_group;
	bool mirror_confirmed;
};

enum total_status {
	TOTAL_ADDED,
	/* The rail's energy is already part of a rail that is added. */
	TOTAL_CONTAINED,
	TOTAL_REVERSE,
	/* The rest are reasons to leave a rail out. */
	TOTAL_UNREADABLE,
	TOTAL_NO_READINGS,
	TOTAL_NEVER_CHANGED,
	TOTAL_BELOW_CHILDREN,
	TOTAL_MIRROR,
	TOTAL_IDLE,
	TOTAL_NOT_CHOSEN,
};

struct total_rail {
	const char *name;
	/* The parent's index in `rails`, or TOTAL_NONE. */
	size_t parent;
	uint32_t machine;
	size_t stream;
	bool reverse;
	struct total_facts facts;
	/* NAN if unknown. */
	double joules, mean_w, resolution_s;
	uint64_t gaps;
	/* The energy that flowed in reverse, as into a charging battery. */
	double reverse_j;
	/* The counter changed at first, and then stopped for much longer than its update period. */
	bool frozen;

	/* Set by total_choose_and_sum_rails(). */
	enum total_status status;
	/* The index of an earlier rail that reads the same counter, or TOTAL_NONE. */
	size_t original;
	/* The sum of its children's energy, and a lower bound that counts nothing twice. */
	double children_j, min_children_j;
};

/* A meter or rail that is left out. Its strings belong to the total. */
struct total_omission {
	char *name;
	enum total_status reason;
	/* More about the reason, such as the rail that it duplicates. May be NULL. */
	char *detail;
};

/* The sum over a set of rails, with what it leaves out. Zero it to initialize it. */
struct total {
	/* One machine's rails are listed together. The total frees the array, but not the names. */
	struct total_rail *rails;
	size_t count;
	struct total_omission *omissions;
	size_t omission_count;
	/* Check rails with 0 J for overlap too, so that a live total does not come and go. */
	bool keep_idle;

	/* Set by total_choose_and_sum_rails(). The numbers are valid only if `exists` is true. */
	bool exists;
	size_t parts;
	double joules, mean_w;
	uint64_t gaps;
	/* A meter that should be included failed, so the total may be too low. */
	bool partial;
	/* The added rails are only assumed not to overlap, from the kind of their meter. */
	bool assumed;
	/* Two rails that may measure the same energy, or NULL. If set, there is no total. */
	const struct total_rail *conflict[2];
};

void total_done(struct total *total);

/* Records that a meter or rail, which is not in `rails`, is left out of the total. */
void total_omit(struct total *total, const char *name, enum total_status reason,
		const char *detail);
/* Chooses which rails to add, and sums them. Call it once, after filling in rails and omissions. */
void total_choose_and_sum_rails(struct total *total);

/* Whether the rail is a counter that never changed. */
bool total_rail_never_changed(const struct total_rail *rail);
/* Whether the rail is a counter that never changed, although its device must have used energy. */
bool total_rail_has_stuck_counter(const struct total_rail *rail);
/* Whether the rail is an added power supply that delivered no energy. */
bool total_rail_is_idle_supply(const struct total_rail *rail);
/* Whether the rail is an added supply that was charged, which implies another power source. */
bool total_rail_was_charged(const struct total_rail *rail);

/* Whether leaving a rail out for this reason makes the total partial. */
static inline bool total_reason_is_failure(enum total_status reason)
{
	return reason >= TOTAL_UNREADABLE && reason <= TOTAL_BELOW_CHILDREN;
}

/* The name of a reason in JSON and in traces. */
const char *total_reason_key(enum total_status reason);
/* The inverse of total_reason_key(). Returns TOTAL_UNREADABLE for an unknown key. */
enum total_status total_reason_from_key(const char *key);

/* Describes what the total includes and omits. NULL if there is no total. The caller frees it. */
char *total_describe(const struct total *total);
/* Adds a warning for each reason why the total is missing or may be wrong. */
void total_warn(const struct total *total, struct warnings *warnings);
