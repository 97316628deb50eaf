# SPDX-License-Identifier: Apache-2.0
file(GLOB targets CONFIGURE_DEPENDS *.c)
if(NOT RAILTRACE_SANITIZE MATCHES fuzzer)
  # Never built: it tells clang-tidy their flags.
  add_library(fuzz_targets OBJECT EXCLUDE_FROM_ALL ${targets})
  target_link_libraries(fuzz_targets PRIVATE agent)
  return()
endif()

target_compile_definitions(agent PRIVATE TRACE_READ_SIZE=700 RUN_SAMPLES=16U)
add_library(fuzz OBJECT fuzz.c)
target_link_libraries(fuzz PUBLIC agent)
list(FILTER targets EXCLUDE REGEX "/fuzz\\.c$")
foreach(source ${targets})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
