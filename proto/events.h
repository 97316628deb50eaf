// SPDX-License-Identifier: Apache-2.0
/*
 * Every event and annotation of railtrace's traces, for all writers and readers.
 * docs/reference/trace-format.md says what each one means. Released names must not change.
 */
#pragma once

#include <stdbool.h>

#define TRACE_FORMAT_VERSION 1
/* The category of the agent's own events, and that of the user's marks. */
#define CATEGORY_AGENT "railtrace"
#define CATEGORY_MARK "railtrace.mark"
#define ROOT_TRACK_NAME "railtrace"
#define SYSTEM_TRACK_NAME "railtrace system"
#define MARKS_TRACK_NAME "marks"
/* The `backend` value of a rail imported from a log. Its times are not from a system clock. */
#define BACKEND_IMPORT "import"
/* The `scope` values of a `system` event: whose context switches the trace has. */
#define SYSTEM_SCOPE_MACHINE "machine"
/* With the next two, a switch to thread 0 means that the CPU is idle or runs an unseen thread. */
#define SYSTEM_SCOPE_NAMESPACE "pid_namespace"
#define SYSTEM_SCOPE_COMMAND "command"
#define SYSTEM_SCOPE_COUNTERS "counters"
/* In a switch, a thread that has exited and has no id any more. No real id is this high. */
#define EXITED_TID (1 << 22)
/* If no text in an event is longer than this, the event fits the smallest block. */
#define EVENT_MAX_TEXT 256

#define EVENTS(X)                         \
	X(STATUS, "status")               \
	X(RAIL, "rail")                   \
	X(WARNING, "warning")             \
	X(LEFT_OUT, "left_out")           \
	X(METADATA, "metadata")           \
	X(TRIGGER, "trigger")             \
	X(GAP, "gap")                     \
	X(SUSPEND, "suspend")             \
	X(GAUGE_DROP, "gauge_drop")       \
	X(CLOCK, "clock")                 \
	X(CLOCK_READING, "clock_reading") \
	X(SYNC, "sync")                   \
	X(ALIGNMENT, "alignment")         \
	X(STREAM_CLOCK, "stream_clock")   \
	X(SYSTEM, "system")               \
	X(LOST_RECORDS, "lost_records")   \
	X(CGROUP, "cgroup")               \
	X(STACKS, "stacks")               \
	X(COUNTER, "counter")             \
	X(COUNTERS_READ, "counters_read")

/* Perfetto calls annotations "args". The columns after the first are those of struct arg_info. */
#define ARGS(X)                                                                        \
	X(AGENT_CPU_NS, "agent_cpu_ns", TYPE_INT)                                      \
	X(AGENT_VERSION, "agent_version", TYPE_TEXT)                                   \
	X(ALIAS, "alias", TYPE_TEXT)                                                   \
	X(ASLEEP_NS, "asleep_ns", TYPE_INT)                                            \
	X(AVERAGES, "averages", TYPE_BOOL, .optional = true)                           \
	X(BACKEND, "backend", TYPE_TEXT)                                               \
	X(BASIS, "basis", TYPE_TEXT)                                                   \
	X(BOOT_ID, "boot_id", TYPE_UINT, .optional = true)                             \
	X(BUFFERED, "buffered", TYPE_BOOL, .optional = true)                           \
	X(CAUSE, "cause", TYPE_TEXT)                                                   \
	X(CLOCK_UUID, "clock_uuid", TYPE_UINT, HOLDS_UUID, .optional = true)           \
	X(COMPLETE, "complete", TYPE_BOOL, .optional = true)                           \
	X(COUNT, "count", TYPE_INT)                                                    \
	X(CPU, "cpu", TYPE_INT)                                                        \
	X(CPUS, "cpus", TYPE_INT, .optional = true)                                    \
	X(DETAIL, "detail", TYPE_TEXT)                                                 \
	X(DEVICE, "device", TYPE_TEXT)                                                 \
	X(DROPPED_BLOCKS, "dropped_blocks", TYPE_INT)                                  \
	X(DROPPED_SAMPLES, "dropped_samples", TYPE_INT)                                \
	X(EARLIEST_NS, "earliest_ns", TYPE_INT, HOLDS_TIME, .bound = -1)               \
	X(ENERGY_J, "energy_j", TYPE_REAL)                                             \
	X(ERROR_J, "error_j", TYPE_REAL)                                               \
	X(ERRNO, "errno", TYPE_INT)                                                    \
	X(EXCLUDES, "excludes", TYPE_TEXT)                                             \
	X(FORMAT_VERSION, "format_version", TYPE_INT)                                  \
	X(GAIN, "gain", TYPE_REAL)                                                     \
	X(GAPS, "gaps", TYPE_INT, .optional = true)                                    \
	X(GREATEST_LATENCY_NS, "greatest_latency_ns", TYPE_INT)                        \
	X(ID, "id", TYPE_UINT)                                                         \
	X(ITEMS, "items", TYPE_INT)                                                    \
	X(KIND, "kind", TYPE_TEXT)                                                     \
	X(LATEST_NS, "latest_ns", TYPE_INT, HOLDS_TIME, .bound = 1)                    \
	X(LEAST_LATENCY_NS, "least_latency_ns", TYPE_INT)                              \
	X(LOST_MARKS, "lost_marks", TYPE_INT, .optional = true)                        \
	X(LOST_RECORDS, "lost_records", TYPE_INT, .optional = true)                    \
	X(MAX_DRIFT_PPM, "max_drift_ppm", TYPE_REAL)                                   \
	X(MAY_OVERLAP, "may_overlap", TYPE_BOOL, .optional = true)                     \
	X(MESSAGE, "message", TYPE_TEXT)                                               \
	X(METHOD, "method", TYPE_TEXT)                                                 \
	X(MIRROR_CONFIRMED, "mirror_confirmed", TYPE_BOOL, .optional = true)           \
	X(MIRROR_GROUP, "mirror_group", TYPE_INT, .optional = true)                    \
	X(MISSED_DEADLINES, "missed_deadlines", TYPE_INT)                              \
	X(NAME, "name", TYPE_TEXT)                                                     \
	X(OFFSET_W, "offset_w", TYPE_REAL, .optional = true)                           \
	X(ONTO_CLOCK_UUID, "onto_clock_uuid", TYPE_UINT, HOLDS_UUID, .optional = true) \
	X(PARENT, "parent", TYPE_TEXT)                                                 \
	X(PATH, "path", TYPE_TEXT)                                                     \
	X(PERIOD_NS, "period_ns", TYPE_INT)                                            \
	X(PID, "pid", TYPE_INT)                                                        \
	X(POWERS_DOWN, "powers_down", TYPE_BOOL, .optional = true)                     \
	X(POWER_W, "power_w", TYPE_REAL)                                               \
	X(RAIL, "rail", TYPE_TEXT)                                                     \
	X(REASON, "reason", TYPE_TEXT)                                                 \
	X(RESOLUTION_J, "resolution_j", TYPE_REAL)                                     \
	X(RESOLUTION_NS, "resolution_ns", TYPE_INT)                                    \
	X(REVERSE_OF, "reverse_of", TYPE_TEXT)                                         \
	X(SCOPE, "scope", TYPE_TEXT)                                                   \
	X(SEPARATE, "separate", TYPE_BOOL, .optional = true)                           \
	X(SESSION_UUID, "session_uuid", TYPE_UINT, HOLDS_UUID)                         \
	X(SET, "set", TYPE_TEXT)                                                       \
	X(SIBLING_GROUP, "sibling_group", TYPE_INT, .optional = true)                  \
	X(SIMULATED, "simulated", TYPE_BOOL, .optional = true)                         \
	X(STAMPED, "stamped", TYPE_BOOL, .optional = true)                             \
	X(START_NS, "start_ns", TYPE_INT, HOLDS_TIME)                                  \
	X(STEP, "step", TYPE_BOOL, .optional = true)                                   \
	X(STEP_J, "step_j", TYPE_REAL, .optional = true)                               \
	X(TEXT, "text", TYPE_TEXT)                                                     \
	X(TICKS, "ticks", TYPE_INT)                                                    \
	X(TICKS_PER_SECOND, "ticks_per_second", TYPE_REAL)                             \
	X(TIME_UNCERTAINTY_NS, "time_uncertainty_ns", TYPE_INT)                        \
	X(TRIGGER, "trigger", TYPE_TEXT)                                               \
	X(UNCERTAINTY_NS, "uncertainty_ns", TYPE_INT)                                  \
	X(UPDATE_NS, "update_ns", TYPE_INT, .optional = true)                          \
	X(VALUE, "value", TYPE_REAL)                                                   \
	X(WAY, "way", TYPE_TEXT)                                                       \
	X(WRAP_TICKS, "wrap_ticks", TYPE_UINT, .optional = true)

#define EVENT_ID(id, name) EVENT_##id,
#define ARG_ID(id, ...) ARG_##id,

enum event_id {
	EVENTS(EVENT_ID) EVENT_UNKNOWN
};

enum arg {
	ARGS(ARG_ID) ARG_UNKNOWN
};

struct arg_info {
	const char *name;
	enum {
		TYPE_TEXT,
		TYPE_BOOL,
		TYPE_INT,
		TYPE_UINT,
		TYPE_REAL
	} type;
	/* Merging traces must shift the values that are times, and may replace the uuids. */
	enum {
		HOLDS_OTHER,
		HOLDS_TIME,
		HOLDS_UUID
	} holds;
	/* -1 for a time that is a lower bound, and 1 for an upper bound. */
	int bound;
	/* Omit the annotation if its value is 0. A NULL text is always omitted. */
	bool optional;
};

/* The entries for EVENT_UNKNOWN and ARG_UNKNOWN are all zero. */
extern const char *const event_names[EVENT_UNKNOWN + 1];
extern const struct arg_info arg_table[ARG_UNKNOWN + 1];

/* These return the id for a name, or the UNKNOWN id if it is unknown or NULL. */
enum event_id event_from_name(const char *name);
enum arg arg_from_name(const char *name);
