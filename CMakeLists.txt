# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.18)
project(railtrace VERSION 0.1.0 LANGUAGES C)

option(RAILTRACE_WITH_IIO "IIO buffers and remote meters, through libiio" ON)
option(RAILTRACE_WITH_UDEV "Notice meters that come and go, through libudev" ON)
option(RAILTRACE_WITH_SYSTEMD "D-Bus, readiness, watchdog and journal, through libsystemd" ON)
option(RAILTRACE_RECORD_ONLY "Only list, record, mark, daemon, status and snapshot" OFF)
option(RAILTRACE_STATIC "Link one static binary; needs the three above off" OFF)
option(RAILTRACE_TESTS "Build the tests' programs too" OFF)
option(RAILTRACE_WERROR "Treat warnings as errors" OFF)
set(RAILTRACE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(CheckSymbolExists)
include(GNUInstallDirs)
if(RAILTRACE_STATIC)
  if(RAILTRACE_WITH_IIO OR RAILTRACE_WITH_UDEV OR RAILTRACE_WITH_SYSTEMD)
    message(FATAL_ERROR "RAILTRACE_STATIC needs RAILTRACE_WITH_IIO, _UDEV and _SYSTEMD off")
  endif()
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  add_compile_options(-ffunction-sections -fdata-sections
    -fno-unwind-tables -fno-asynchronous-unwind-tables)
  add_link_options(-static -Wl,--gc-sections)
endif()
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
set(packages libprotobuf-c inih jansson zlib)
if(NOT RAILTRACE_RECORD_ONLY)
  list(APPEND packages libzstd)
endif()
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET ${packages})
find_library(CSV_LIBRARY csv REQUIRED)
include(cmake/features.cmake)

# Only Debian's inih lets a program choose how long a line may be.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::LIBRARIES)
check_symbol_exists(ini_max_line ini.h HAVE_INI_MAX_LINE)

add_compile_definitions(
  _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64
  RAILTRACE_VERSION="${PROJECT_VERSION}"
  RAILTRACE_CONFIG_PATH="${CMAKE_INSTALL_FULL_SYSCONFDIR}/railtrace/railtrace.conf"
  RAILTRACE_STATIC=$<BOOL:${RAILTRACE_STATIC}>
  RAILTRACE_RECORD_ONLY=$<BOOL:${RAILTRACE_RECORD_ONLY}>
  HAVE_DYGRAPHS=$<BOOL:${HAVE_DYGRAPHS}>
  HAVE_INI_MAX_LINE=$<BOOL:${HAVE_INI_MAX_LINE}>)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
  -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral
  $<$<BOOL:${RAILTRACE_WERROR}>:-Werror>)
# A sampler wakes with cold caches, which make a library call through the PLT slow.
add_compile_options(-fno-plt)
if(RAILTRACE_SANITIZE)
  # ASan needs frame pointers to tell where memory was allocated.
  add_compile_options(
    -fsanitize=${RAILTRACE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -UNDEBUG)
  add_link_options(-fsanitize=${RAILTRACE_SANITIZE})
endif()

# A sample passes through many small functions in many files, so this saves CPU time, and size.
if(NOT RAILTRACE_SANITIZE AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
endif()

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} proto/*.proto)
list(TRANSFORM schemas REPLACE "(.*)\\.proto" "${generated}/\\1.pb-c.c" OUTPUT_VARIABLE messages)
add_custom_command(
  OUTPUT ${messages}
  COMMAND ${PROTOC_C} --c_out=${generated} ${schemas}
  DEPENDS ${schemas}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# Writes the rows of a C table, each with a file's name and its content.
function(embed_files table name_part)
  set(rows "")
  foreach(path ${ARGN})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    get_filename_component(name ${path} ${name_part})
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND rows "{ \"${name}\", \"${escaped}\" },\n")
  endforeach()
  file(CONFIGURE OUTPUT ${generated}/${table} CONTENT "${rows}" @ONLY)
endfunction()

file(GLOB boards CONFIGURE_DEPENDS config/boards/*.conf)
embed_files(boards.inc NAME_WLE ${boards})
file(GLOB formats CONFIGURE_DEPENDS config/formats/*.conf)
embed_files(formats.inc NAME_WLE ${formats})

file(GLOB page_files CONFIGURE_DEPENDS agent/analysis/html/*.html agent/analysis/html/*.css
  agent/analysis/html/*.js)
# The report's page holds its plot library, and that library's licence.
if(HAVE_DYGRAPHS)
  configure_file(${DYGRAPHS_SCRIPT} ${generated}/dygraphs COPYONLY)
  configure_file(${DYGRAPHS_LICENSE} ${generated}/dygraphs-license COPYONLY)
  list(PREPEND page_files ${generated}/dygraphs ${generated}/dygraphs-license)
endif()
embed_files(page_files.inc NAME ${page_files})

set(common_libraries PkgConfig::LIBRARIES ${CSV_LIBRARY} Threads::Threads m)
include(cmake/libraries.cmake)

# A folder may include only the folders after USES, and those that they use.
library(base)
library(hal USES base)
library(hal/sysfs USES hal)
library(hal/logs USES hal)
library(hal/logs/layout USES hal/logs)
library(hal/logs/reader USES hal/logs/layout)
library(hal/backends USES hal/sysfs)
library(hal/save USES hal/backends)
library(hal/backends/power_supply USES hal/backends)
library(hal/backends/pi5 USES hal/backends)
if(RAILTRACE_STATIC)
  target_sources(hal_backends PRIVATE hal/backends/nvml_off.c)
else()
  library(hal/backends/nvml USES hal/backends LINKS ${CMAKE_DL_LIBS})
endif()
library(hal/backends/named USES hal/backends hal/logs/reader)
library(hal/backends/ppk2 USES hal/backends)
optional_library(RAILTRACE_WITH_IIO libiio hal/backends/libiio USES hal/backends)
if(RAILTRACE_WITH_IIO)
  set(CMAKE_REQUIRED_LIBRARIES PkgConfig::libiio)
  check_symbol_exists(iio_device_get_label iio.h HAVE_IIO_DEVICE_GET_LABEL)
  target_compile_definitions(hal_backends_libiio PRIVATE
    HAVE_LIBIIO_1=$<VERSION_GREATER_EQUAL:${libiio_VERSION},1>
    HAVE_IIO_DEVICE_GET_LABEL=$<BOOL:${HAVE_IIO_DEVICE_GET_LABEL}>)
endif()
library(proto USES base SOURCES ${messages})
library(proto/write USES proto)
library(proto/traced USES proto/write)
library(agent/energy USES hal proto/write)
library(agent/clock USES proto/write)
library(agent/config USES agent/energy proto/traced hal/backends)
library(agent/sampler USES agent/energy agent/clock)
library(agent/system USES hal proto/write)
library(agent/stacks USES agent/system)
library(agent/marks USES hal)
library(agent/record USES agent/marks agent/sampler agent/system agent/config hal/backends)
optional_library(RAILTRACE_WITH_UDEV libudev agent/record/udev USES agent/record)
library(agent/record/run USES agent/record agent/stacks)
library(agent/daemon USES agent/record)
optional_library(RAILTRACE_WITH_SYSTEMD libsystemd agent/daemon/systemd USES agent/daemon)
library(agent/output USES agent/energy)
library(agent/live USES agent/record agent/output)

if(NOT RAILTRACE_RECORD_ONLY)
  library(proto/read USES proto)
  library(proto/read/system USES proto/read)
  library(agent/record/run/stat USES agent/record/run proto/read)
  library(agent/analysis/common USES agent/output agent/config agent/clock proto/read/system)
  library(agent/analysis/dump USES agent/analysis/common)
  library(agent/analysis/export USES agent/analysis/common)
  library(agent/analysis/verify USES agent/analysis/common)
  library(agent/analysis/merge USES agent/analysis/common)
  library(agent/analysis/import USES agent/analysis/common hal/logs/reader)
  library(agent/analysis/report USES agent/analysis/common)
  library(agent/analysis/battery USES agent/analysis/report)
  library(agent/analysis/attribute USES agent/analysis/report)
  library(agent/analysis/profile USES agent/analysis/attribute)
  library(agent/analysis/html USES agent/analysis/profile)
  library(agent/analysis/stat USES agent/analysis/report)
  library(agent/analysis/result USES agent/analysis/stat)
  library(agent/analysis/compare USES agent/analysis/result agent/analysis/html)
  library(agent/analysis/check USES agent/analysis/result)
endif()

# All but the command line, for the tests to link too.
archive(agent)

library(agent/cli/common USES agent/daemon agent/record/run agent/live hal/save)
library(agent/cli USES agent/cli/common)
if(HAVE_NCURSES)
  library(agent/cli/top USES agent/cli/common LINKS PkgConfig::CURSES)
endif()
if(NOT RAILTRACE_RECORD_ONLY)
  library(agent/cli/analysis USES agent/cli/common agent/record/run/stat agent/analysis/dump
    agent/analysis/export agent/analysis/verify agent/analysis/merge agent/analysis/import
    agent/analysis/attribute agent/analysis/html agent/analysis/compare
    agent/analysis/check agent/analysis/battery)
endif()
program(railtrace agent)

install(TARGETS railtrace)
install(FILES include/railtrace_mark.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES config/railtrace.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/railtrace)
install(DIRECTORY config/perfetto DESTINATION ${CMAKE_INSTALL_DATADIR}/railtrace)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES python/examples/inference.py DESTINATION ${CMAKE_INSTALL_DOCDIR}/python/examples)

add_subdirectory(packaging)
add_subdirectory(packaging/man)
add_subdirectory(packaging/completions)

if(RAILTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/fuzz)
endif()
