// SPDX-License-Identifier: Apache-2.0
/* JSON as D-Bus has it: an object is a{sv}, and an array is aa{sv}, so of objects only. */
#pragma once

#include <jansson.h>
#include <systemd/sd-bus.h>

int bus_json_append(sd_bus_message *message, json_t *value);
/* Reads the next argument. NULL if it is not of those types. The caller owns it. */
json_t *bus_json_read(sd_bus_message *message);
