# SPDX-License-Identifier: Apache-2.0
# Fails if a file in FOLDER includes one from a folder that is not in ALLOWED. Else touches STAMP.
cmake_minimum_required(VERSION 3.18)

string(REPLACE , ";" allowed "${ALLOWED},include")
file(GLOB files RELATIVE ${CMAKE_SOURCE_DIR} ${FOLDER}/*.[ch])
set(errors "")
foreach(file ${files})
  file(STRINGS ${file} lines REGEX "^ *# *include *[\"<](\\.|base|hal|proto|agent|tests)[./]")
  foreach(line ${lines})
    string(REGEX REPLACE ".*[\"<](.*)/[^/]*[\">].*" "\\1" folder "${line}")
    if(NOT folder IN_LIST allowed)
      string(APPEND errors " ${file}: ${line}\n")
    endif()
  endforeach()
endforeach()
if(errors)
  message(FATAL_ERROR "${FOLDER} may include only ${ALLOWED}. Move what both folders need to one "
    "of those; docs/development/architecture.md has the order.\n${errors}")
endif()
file(WRITE ${STAMP} "")
