# What `cmake --install` installs, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

install(TARGETS tenantry tenantry-decoder)
# The unit names the program without a path, so it serves /usr and /usr/local alike.
install(FILES deploy/systemd/tenantry.service DESTINATION lib/systemd/system)
install(DIRECTORY conf/ DESTINATION ${CMAKE_INSTALL_DATADIR}/tenantry/examples)
install(FILES deploy/monitoring/alerts.yaml deploy/monitoring/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/tenantry/monitoring)

# Installs what a command prints. It runs when installing, so that building never has to run the binary.
function(install_output_of destination)
  get_filename_component(directory ${destination} DIRECTORY)
  get_filename_component(name ${destination} NAME)
  set(output ${PROJECT_BINARY_DIR}/generated-${name})
  install(CODE "
    set(command [[${ARGN}]])
    file(REMOVE [[${output}]])  # it is root's after `sudo cmake --install`
    execute_process(COMMAND \${command} OUTPUT_FILE [[${output}]] COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${output} DESTINATION ${directory} RENAME ${name})
endfunction()

install_output_of(${CMAKE_INSTALL_MANDIR}/man1/tenantry.1.gz gzip -9nc ${PROJECT_SOURCE_DIR}/deploy/tenantry.1)
set(completion $<TARGET_FILE:tenantry> completion)
install_output_of(${CMAKE_INSTALL_DATADIR}/bash-completion/completions/tenantry ${completion} bash)
install_output_of(${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions/_tenantry ${completion} zsh)
install_output_of(${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d/tenantry.fish ${completion} fish)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "Tenantry maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "multi-tenant proxy for Kafka")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Tenantry lets many teams share one Kafka cluster while each sees a private one.
Unmodified clients use their own names for topics, groups and transactions.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/deploy/debian/${script})
endforeach()
include(CPack)
