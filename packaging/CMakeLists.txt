# SPDX-License-Identifier: Apache-2.0
# Not CMAKE_INSTALL_LIBDIR: systemd and udev look in lib on every architecture.
set(RAILTRACE_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit goes")
set(RAILTRACE_SYSUSERS_DIR lib/sysusers.d CACHE STRING "Where the sysusers file goes")
set(RAILTRACE_UDEV_RULES_DIR lib/udev/rules.d CACHE STRING "Where the udev rule goes")
set(RAILTRACE_BUS_POLICY_DIR ${CMAKE_INSTALL_DATADIR}/dbus-1/system.d CACHE STRING
  "Where the bus policy goes")

install(FILES railtrace.sysusers DESTINATION ${RAILTRACE_SYSUSERS_DIR} RENAME railtrace.conf)
install(FILES 60-railtrace.rules DESTINATION ${RAILTRACE_UDEV_RULES_DIR})
if(HAVE_PYTHON)
  install(PROGRAMS scripts/railtrace-ipmi scripts/railtrace-redfish scripts/railtrace-sigrok
    TYPE BIN)
endif()

# Without libsystemd the daemon has no bus, and would never tell the unit that it is ready.
if(RAILTRACE_WITH_SYSTEMD)
  install(FILES org.railtrace.Daemon1.conf DESTINATION ${RAILTRACE_BUS_POLICY_DIR})
  install(FILES railtrace.service DESTINATION ${RAILTRACE_UNIT_DIR})
  install(DIRECTORY drop-ins DESTINATION ${CMAKE_INSTALL_DATADIR}/railtrace)
  # The program's path is set while installing, since `cmake --install --prefix` can change it.
  string(CONFIGURE [[
    get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
    get_filename_component(program "@CMAKE_INSTALL_BINDIR@/railtrace" ABSOLUTE BASE_DIR "${prefix}")
    get_filename_component(units "@RAILTRACE_UNIT_DIR@" ABSOLUTE BASE_DIR "${prefix}")
    if(program MATCHES " ")
      set(program "\"${program}\"")
    endif()
    file(READ "@CMAKE_CURRENT_SOURCE_DIR@/railtrace.service" unit)
    string(REPLACE "=/usr/bin/railtrace " "=${program} " unit "${unit}")
    file(WRITE "$ENV{DESTDIR}${units}/railtrace.service" "${unit}")
  ]] set_program_path @ONLY)
  install(CODE "${set_program_path}")
endif()
