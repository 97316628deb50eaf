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
target_compile_definitions(agent_analysis_common PRIVATE SPOOL_BYTES=700)
add_library(fuzz OBJECT fuzz.c)
target_link_libraries(fuzz PUBLIC agent)
list(FILTER targets EXCLUDE REGEX "/fuzz\\.c$")
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_options PRIVATE ${PROJECT_SOURCE_DIR}/agent/cli/analysis/merge_options.c
  ${PROJECT_SOURCE_DIR}/agent/cli/common/command.c ${PROJECT_SOURCE_DIR}/agent/cli/common/help.c)
target_link_options(fuzz_scans PRIVATE LINKER:--wrap=clock_gettime,--wrap=clock_nanosleep,--wrap=poll)
