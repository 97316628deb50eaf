# SPDX-License-Identifier: Apache-2.0
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)

file(GLOB_RECURSE units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE agent PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
target_link_options(test_capture PRIVATE LINKER:--wrap=clock_gettime,--wrap=clock_nanosleep,--wrap=poll)

add_executable(live_meter fixtures/live_meter.c)
target_include_directories(live_meter PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(live_meter PRIVATE PkgConfig::fuse)
add_executable(faulty_disk fixtures/faulty_disk.c)
target_include_directories(faulty_disk PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(faulty_disk PRIVATE PkgConfig::fuse)

add_executable(floor bench/floor.c)
add_executable(big_trace bench/big_trace.c)
target_link_libraries(big_trace PRIVATE agent)
add_executable(marker fixtures/marker.c)
target_include_directories(marker PRIVATE ${PROJECT_SOURCE_DIR})
add_executable(load_meter fixtures/load_meter.c)
target_include_directories(load_meter PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(load_meter PRIVATE PkgConfig::fuse m)
# Tests start hundreds of these, and need each to take no longer than it is told.
add_executable(workload fixtures/workload.c)
target_include_directories(workload PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(workload PRIVATE -fno-sanitize=all)
target_link_options(workload PRIVATE -fno-sanitize=all)
target_link_libraries(workload PRIVATE Threads::Threads)
add_library(count_allocations MODULE bench/count_allocations.c)

add_library(fake_nvml SHARED fixtures/fake_nvml.c)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY fake_nvml)
# It is preloaded into programs that have no sanitizer too.
add_library(fake_vcio MODULE fixtures/fake_vcio.c)
target_compile_options(fake_vcio PRIVATE -fno-sanitize=all)
target_link_options(fake_vcio PRIVATE -fno-sanitize=all)
