# SPDX-License-Identifier: Apache-2.0
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)

file(GLOB units CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${units})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE agent PkgConfig::cmocka)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_executable(live_meter fixtures/live_meter.c)
target_include_directories(live_meter PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(live_meter PRIVATE PkgConfig::fuse)

add_executable(floor bench/floor.c)
add_executable(big_trace bench/big_trace.c)
target_link_libraries(big_trace PRIVATE agent)
add_executable(marker fixtures/marker.c)
target_include_directories(marker PRIVATE ${PROJECT_SOURCE_DIR})
