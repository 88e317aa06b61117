# What `cmake --install`, the Debian package and the wheel hold.
if(SKBUILD)
  install(TARGETS tirlint tirviz DESTINATION _tirlint/bin COMPONENT commands)
  if(TIRLINT_SELF_CONTAINED)
    install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
                    sh [[${CMAKE_CURRENT_LIST_DIR}/carry-libraries]] [[${SKBUILD_PLATLIB_DIR}/_tirlint/bin]]
                    [[${SKBUILD_METADATA_DIR}/licenses]])" COMPONENT commands)
  endif()
  return()
endif()

include(GNUInstallDirs)
set(here ${CMAKE_CURRENT_LIST_DIR})
foreach(command tirlint tirviz)
  set(page ${PROJECT_BINARY_DIR}/${command}.1)
  add_custom_command(OUTPUT ${page} DEPENDS ${command} ${here}/man-page VERBATIM
                     COMMAND sh ${here}/man-page $<TARGET_FILE:${command}> ${page})
  add_custom_target(${command}_manual ALL DEPENDS ${page})
  install(TARGETS ${command})
  install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${here}/completion.bash RENAME ${command}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

file(RELATIVE_PATH up_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(${here}/tirlint.pc.in tirlint.pc @ONLY)
install(TARGETS tirlint_library)
install(FILES ${PROJECT_SOURCE_DIR}/analyzer/api/tirlint.h TYPE INCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/tirlint.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tirlint project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Verifier and visualiser for Apache TVM's tensor IR")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps sees only what is linked, and Z3 is loaded on first use.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libz3-4)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "git, fonts-dejavu-core")
include(CPack)
