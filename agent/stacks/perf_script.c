// SPDX-License-Identifier: Apache-2.0
/*
 * A sample is a heading, a line for each frame from the running function outwards, and a blank
 * line:
 *
 *   412/413   [001]  5031.123456789: cpu-clock:
 *   <tab>    1a2b parse (/usr/bin/app)
 */
#include "agent/stacks/perf_script.h"

#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/text.h"
#include "proto/packet.h"

/* Longer lines are cut. C++ names can be this long. */
#define MAX_LINE ((size_t)64 * 1024)

static void forget_sample(struct perf_script *script)
{
	FOR_EACH(frame, script->sample.frames, script->sample.depth) {
		free(frame->function);
		free(frame->module);
	}
	script->sample.depth = 0;
	script->in_sample = false;
}

static void end_sample(struct perf_script *script)
{
	/*
	 * Thread 0 is the idle task, or one outside our PID namespace. -1 is one that has exited.
	 */
	if (script->in_sample && (int32_t)script->sample.tid > 0 && (int32_t)script->sample.pid > 0)
		script->take_sample(script->context, &script->sample);
	forget_sample(script);
}

/* Reads a number from `least` to `most` and the text after it, and moves past both. */
static bool take_number(char **at, int64_t least, int64_t most, const char *after, int64_t *number)
{
	char *end;

	*number = strtoll(*at, &end, 10);
	if (end == *at || *number < least || *number > most || !text_after_prefix(end, after))
		return false;
	*at = end + strlen(after);
	return true;
}

static bool parse_heading(struct perf_script *script, char *at)
{
	int64_t pid, tid, cpu, seconds, ns, lost;

	if (!take_number(&at, -1, INT32_MAX, "/", &pid) ||
	    !take_number(&at, -1, INT32_MAX, " ", &tid))
		return false;
	at += strspn(at, " ");
	if (*at++ != '[' || !take_number(&at, 0, INT32_MAX, "]", &cpu) ||
	    !take_number(&at, 0, MAX_TRACE_TIME_NS / NS_PER_S - 1, ".", &seconds) ||
	    strspn(at, "0123456789") != 9 || !take_number(&at, 0, NS_PER_S - 1, ": ", &ns))
		return false;
	at += strspn(at, " ");
	if (text_after_prefix(at, "PERF_RECORD_LOST")) {
		at += strcspn(at, "0123456789");
		if (take_number(&at, 0, INT32_MAX, "", &lost))
			script->lost_records += (uint64_t)lost;
		return true;
	}

	size_t length = strcspn(at, " ");

	if (length < 2 || at[length - 1] != ':')
		return false;
	at[length - 1] = '\0';
	if (!*script->event) {
		AUTO_FREE char *event = text_to_valid_utf8(at, sizeof(script->event) - 1);

		memcpy(script->event, event, strlen(event) + 1);
	}
	script->sample.time_ns = seconds * NS_PER_S + ns + script->offset_ns;
	script->sample.cpu = (uint32_t)cpu;
	script->sample.pid = (uint32_t)pid;
	script->sample.tid = (uint32_t)tid;
	script->sample.in_kernel = false;
	script->in_sample = true;
	return true;
}

/* Both a name and a path may hold " (". A path starts with a slash or a bracket, as a rule. */
static char *find_module(char *text)
{
	char *last = NULL, *last_path = NULL;

	for (char *at = text; (at = strstr(at, " (")); at++) {
		last = at;
		if (at[2] == '/' || at[2] == '[')
			last_path = at;
	}
	return last_path ?: last;
}

static bool parse_frame(struct perf_script *script, char *line)
{
	struct stack_sample *sample = &script->sample;
	char *name;
	uint64_t address = strtoull(line, &name, 16);
	char *module = find_module(name), *end = name + strlen(name);

	if (!script->in_sample || name == line || *name != ' ')
		return false;
	/* Code without frame pointers gives false callers, which are in no file. */
	if (sample->depth == STACK_MAX_DEPTH ||
	    (sample->depth && text_equal(name, " [unknown] ([unknown])")))
		return true;
	if (module && end[-1] == ')') {
		*module = end[-1] = '\0';
		module += strlen(" (");
	} else {
		module = "[unknown]";
	}
	name += *name == ' ';
	if (!sample->depth)
		sample->in_kernel = address >> 63 || text_after_prefix(module, "[kernel");
	sample->frames[sample->depth++] = (struct stack_frame){
		*name && !text_equal(name, "[unknown]") ? text_to_valid_utf8(name, STACK_MAX_TEXT)
							: NULL,
		text_to_valid_utf8(module, STACK_MAX_TEXT),
	};
	return true;
}

static void parse_line(struct perf_script *script, char *line)
{
	if (*line == '\t') {
		script->unknown_lines += !parse_frame(script, line);
		return;
	}
	end_sample(script);
	script->unknown_lines += *line && !parse_heading(script, line);
}

void perf_script_feed(struct perf_script *script, const char *text, size_t size)
{
	struct bytes *line = &script->line;

	for (const char *end = text + size; text < end;) {
		const char *newline = memchr(text, '\n', (size_t)(end - text));

		bytes_append(line, text,
			     MIN((size_t)((newline ?: end) - text), MAX_LINE - line->size));
		if (!newline)
			return;
		bytes_append(line, "", 1);
		parse_line(script, (char *)line->data);
		line->size = 0;
		text = newline + 1;
	}
}

void perf_script_done(struct perf_script *script)
{
	forget_sample(script);
	bytes_done(&script->line);
}
