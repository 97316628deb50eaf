# SPDX-License-Identifier: Apache-2.0
# The features that are dropped, with a message, when what they need is missing.

# Sets HAVE_NAME from the option RAILTRACE_WITH_NAME, and from whether all the variables are set.
function(optional_feature package feature)
  string(TOUPPER ${package} name)
  set(option RAILTRACE_WITH_${name})
  set(${option} AUTO CACHE STRING "${feature}, through ${package}: ON, OFF, or AUTO if found")
  set(found ON)
  foreach(variable ${ARGN})
    if(NOT ${variable})
      set(found OFF)
    endif()
  endforeach()

  if(NOT ${option})
    set(found OFF)
  elseif(NOT found AND ${option} STREQUAL "AUTO")
    message(NOTICE "${package} was not found, so this build leaves out ${feature}")
  elseif(NOT found)
    message(FATAL_ERROR "${package} was not found. Install it, or set -D${option}=OFF to leave "
      "out ${feature}")
  endif()
  set(HAVE_${name} ${found} PARENT_SCOPE)
endfunction()

if(NOT RAILTRACE_RECORD_ONLY)
  pkg_check_modules(CURSES QUIET IMPORTED_TARGET ncursesw)
  optional_feature(ncurses "'railtrace top'" CURSES_FOUND)

  find_file(DYGRAPHS_SCRIPT dygraph.min.js PATHS /usr/share/javascript/dygraphs
    NO_CMAKE_FIND_ROOT_PATH)
  find_file(DYGRAPHS_LICENSE copyright PATHS /usr/share/doc/libjs-dygraphs
    NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
  optional_feature(dygraphs "'railtrace report --html'" DYGRAPHS_SCRIPT DYGRAPHS_LICENSE)
endif()

# The build does not run it. The installed scripts do.
find_program(PYTHON_PROGRAM python3)
optional_feature(Python "the scripts railtrace-ipmi, -redfish and -sigrok" PYTHON_PROGRAM)
