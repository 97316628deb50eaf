# SPDX-License-Identifier: Apache-2.0
set(CONFIG_PATH ${CMAKE_INSTALL_FULL_SYSCONFDIR}/railtrace/railtrace.conf)
foreach(page railtrace.1 railtrace.conf.5 railtrace-ipmi.1 railtrace-redfish.1 railtrace-sigrok.1)
  string(REGEX MATCH "[0-9]$" section ${page})
  configure_file(${page} ${page} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
    DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()
