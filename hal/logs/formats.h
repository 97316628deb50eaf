// SPDX-License-Identifier: Apache-2.0
/* The formats of known tools' logs: those in config/formats, and the user's own. */
#pragma once

struct log_formats;

/*
 * Reads the built-in formats and those in the user's folders. If `only` is a format's name or a
 * file, the result has just that one. Logs why it returns NULL. Threads may share the result.
 */
struct log_formats *log_formats_load(const char *only);
void log_formats_free(struct log_formats *formats);
