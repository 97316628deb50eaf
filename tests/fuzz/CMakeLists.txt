# SPDX-License-Identifier: Apache-2.0
file(GLOB targets CONFIGURE_DEPENDS *.c)
if(NOT RAILTRACE_SANITIZE MATCHES fuzzer)
  # Not built by default: it tells clang-tidy their flags.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE agent)
  target_compile_options(fuzz_targets PRIVATE -Wno-attributes -Wno-sign-conversion)
  return()
endif()

target_compile_definitions(proto_read PRIVATE TRACE_READ_SIZE=700 RUN_SAMPLES=16U)
target_compile_definitions(proto_read PUBLIC SPOOL_BYTES=704U)
# These compare characters, which the dictionaries supply. Tracing each comparison would be slow.
foreach(library base hal hal_logs hal_logs_layout)
  target_compile_options(${library} PRIVATE -fno-sanitize-coverage=trace-cmp)
endforeach()
add_library(fuzz OBJECT fuzz.c)
target_link_libraries(fuzz PUBLIC agent)
list(FILTER targets EXCLUDE REGEX "/fuzz\\.c$")
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
set(cli ${PROJECT_SOURCE_DIR}/agent/cli)
add_library(fuzz_cli STATIC ${cli}/analysis/import_options.c ${cli}/analysis/merge_options.c
  ${cli}/common/command.c ${cli}/common/help.c ${cli}/common/metadata_options.c)
target_link_libraries(fuzz_cli PUBLIC agent)
target_link_libraries(fuzz_flags PRIVATE fuzz_cli)
target_link_libraries(fuzz_options PRIVATE fuzz_cli)

# stand_in(TARGET FUNCTION...): the target has its own version of each function.
function(stand_in target)
  list(TRANSFORM ARGN PREPEND LINKER:--wrap=)
  target_link_options(${target} PUBLIC ${ARGN})
endfunction()

stand_in(fuzz scratch_open)
stand_in(fuzz_exec program_start child_await)
stand_in(fuzz_iiod socket setsockopt connect send api_context_attribute iio_channel_get_name
  iio_channel_get_id iio_channel_get_device iio_device_get_id)
stand_in(fuzz_procfs open64 kernel_folders_match kernel_folders_walk name_to_handle_at)
stand_in(fuzz_scans clock_gettime clock_nanosleep poll)
