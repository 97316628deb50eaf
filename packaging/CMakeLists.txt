# SPDX-License-Identifier: Apache-2.0
if(RAILTRACE_WITH_SYSTEMD)
  install(FILES org.railtrace.Daemon1.conf DESTINATION ${CMAKE_INSTALL_DATADIR}/dbus-1/system.d)
endif()
