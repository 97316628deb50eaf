# SPDX-License-Identifier: Apache-2.0
# Makes a library of each folder, and fails the build if a file includes a folder that it must not.

# library(FOLDER [USES FOLDER...] [LINKS LIBRARY...] [SOURCES FILE...])
function(library folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;LINKS;SOURCES")
  string(REPLACE / _ target ${folder})
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.[ch])
  list(FILTER files EXCLUDE REGEX "_off\\.c$")
  set(stamp ${PROJECT_BINARY_DIR}/checked/${target})
  add_library(${target} OBJECT ${files} ${arg_SOURCES} ${stamp})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC ${common_libraries} ${arg_LINKS})

  set(allowed ${folder})
  foreach(used ${arg_USES})
    string(REPLACE / _ used_target ${used})
    # This fails unless that folder comes earlier, so no two can use each other.
    get_target_property(inherited ${used_target} ALLOWED_FOLDERS)
    list(APPEND allowed ${inherited})
    target_link_libraries(${target} PUBLIC ${used_target})
  endforeach()
  list(REMOVE_DUPLICATES allowed)
  set_target_properties(${target} PROPERTIES ALLOWED_FOLDERS "${allowed}")
  set_property(GLOBAL APPEND PROPERTY loose_objects $<TARGET_OBJECTS:${target}>)
  set_property(GLOBAL APPEND PROPERTY loose_links ${arg_LINKS})

  file(GLOB checked CONFIGURE_DEPENDS ${folder}/*.[ch])
  list(JOIN allowed , allowed)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DALLOWED=${allowed} -DSTAMP=${stamp}
      -P ${PROJECT_SOURCE_DIR}/cmake/check_includes.cmake
    DEPENDS ${checked} cmake/check_includes.cmake
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Checking the includes of ${folder}")
endfunction()

# A folder that needs a system library. Without the option, FOLDER_off.c stands in for it.
function(optional_library option package folder)
  if(${option})
    pkg_check_modules(${package} REQUIRED IMPORTED_TARGET ${package})
    library(${folder} ${ARGN} LINKS PkgConfig::${package})
  else()
    get_filename_component(parent ${folder} DIRECTORY)
    string(REPLACE / _ parent_target ${parent})
    target_sources(${parent_target} PRIVATE ${folder}_off.c)
  endif()
endfunction()

# Gives a target the libraries that were declared since the last such call.
function(take_libraries target)
  get_property(objects GLOBAL PROPERTY loose_objects)
  get_property(links GLOBAL PROPERTY loose_links)
  target_sources(${target} PRIVATE ${objects})
  target_link_libraries(${target} PUBLIC ${common_libraries} ${links} ${ARGN})
  set_property(GLOBAL PROPERTY loose_objects)
  set_property(GLOBAL PROPERTY loose_links)
endfunction()

function(archive name)
  add_library(${name} STATIC)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  take_libraries(${name})
endfunction()

function(program name)
  add_executable(${name})
  take_libraries(${name} ${ARGN})
endfunction()
