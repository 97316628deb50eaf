// SPDX-License-Identifier: Apache-2.0
#pragma once

/* The D-Bus service and interface name. An incompatible change needs a new number at the end. */
#define BUS_NAME "org.railtrace.Daemon1"
#define BUS_PATH "/org/railtrace/Daemon1"

#define BUS_ERROR_NO_FLIGHT_RECORDER BUS_NAME ".Error.NoFlightRecorder"
#define BUS_ERROR_NO_SUCH_RECORDING BUS_NAME ".Error.NoSuchRecording"
#define BUS_ERROR_WRITE_FAILED BUS_NAME ".Error.WriteFailed"
