# SPDX-License-Identifier: Apache-2.0
cmake_minimum_required(VERSION 3.18)
project(railtrace VERSION 0.1.0 LANGUAGES C)

option(RAILTRACE_WITH_IIO "Read remote meters through libiio" ON)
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
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libprotobuf-c inih jansson)

# Only Debian's inih lets a program choose how long a line may be.
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::LIBRARIES)
check_symbol_exists(ini_max_line ini.h HAVE_INI_MAX_LINE)

add_compile_definitions(
  _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64
  RAILTRACE_VERSION="${PROJECT_VERSION}"
  RAILTRACE_CONFIG_PATH="${CMAKE_INSTALL_FULL_SYSCONFDIR}/railtrace/railtrace.conf"
  HAVE_INI_MAX_LINE=$<BOOL:${HAVE_INI_MAX_LINE}>)
add_compile_options(
  -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
  -Wno-unused-parameter -Wno-missing-field-initializers -Wno-format-nonliteral
  $<$<BOOL:${RAILTRACE_WERROR}>:-Werror>)
if(RAILTRACE_SANITIZE)
  add_compile_options(-fsanitize=${RAILTRACE_SANITIZE} -fno-sanitize-recover=all -UNDEBUG)
  add_link_options(-fsanitize=${RAILTRACE_SANITIZE})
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

# All but the command line, so that the unit tests can link it too.
file(GLOB sources CONFIGURE_DEPENDS
  base/*.c hal/*.c proto/*.c agent/core/*.c agent/service/*.c agent/analysis/*.c)
add_library(agent STATIC ${messages})
target_include_directories(agent PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(agent SYSTEM PUBLIC ${generated})
target_link_libraries(agent PUBLIC PkgConfig::LIBRARIES Threads::Threads m)

# Each named source needs the library, and has a twin NAME_off.c for builds without it.
function(optional_library option library)
  foreach(name ${ARGN})
    if(${option})
      list(REMOVE_ITEM sources ${PROJECT_SOURCE_DIR}/${name}_off.c)
    else()
      list(FILTER sources EXCLUDE REGEX "/${name}\\.c$")
    endif()
  endforeach()
  set(sources ${sources} PARENT_SCOPE)
  if(${option})
    pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
    target_link_libraries(agent PUBLIC PkgConfig::${library})
  endif()
endfunction()
optional_library(RAILTRACE_WITH_IIO libiio hal/remote)
target_sources(agent PRIVATE ${sources})

file(GLOB commands CONFIGURE_DEPENDS agent/cli/*.c)
add_executable(railtrace ${commands})
target_link_libraries(railtrace PRIVATE agent)

install(TARGETS railtrace)
install(FILES config/railtrace.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/railtrace)
install(DIRECTORY config/perfetto DESTINATION ${CMAKE_INSTALL_DATADIR}/railtrace)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(RAILTRACE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
