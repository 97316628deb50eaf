// SPDX-License-Identifier: Apache-2.0
/* Has `perf script` unwind and name the samples, and adds them to the trace. */
#pragma once

#include "agent/stacks/perf_record.h"
#include "proto/write/sink.h"

/*
 * This takes much CPU time, so call it only after the measurement, and after perf_record_stop().
 * A signal ends it early. Problems are logged as warnings, and written to the trace.
 */
void stack_import(struct perf_record *perf, struct sink *sink);
