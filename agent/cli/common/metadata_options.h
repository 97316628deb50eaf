// SPDX-License-Identifier: Apache-2.0
/* --label and --omit, for the commands that write a trace. */
#pragma once

#include "agent/cli/common/command.h"
#include "proto/metadata.h"

#define FLAG_LABEL                                                                           \
	{                                                                                    \
		"label", 0, "KEY=VALUE", metadata_options_parse_label, NULL,                 \
			"Store a label with the measurement, such as board=rev2; repeatable" \
	}

#define FLAG_OMIT                                                                        \
	{                                                                                \
		"omit", 0, "WHAT[,WHAT...]", metadata_options_parse_omit, NULL,          \
			"Do not store these with the measurement: host, kernel, command" \
	}

value_parser metadata_options_parse_label, metadata_options_parse_omit;

/* The labels alone. */
const struct metadata *metadata_options_labels(void);
/* Returns the command, or one with no words if it is NULL or is to be omitted. */
char **metadata_options_command_unless_omitted(char **command);
/* The labels, with this machine's host and kernel and the command, unless they are omitted. */
const struct metadata *metadata_options_of_recording(char **command);
