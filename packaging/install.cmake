# What is installed beside the program, by `make install` and into the wheel and the Debian package.

include(CMakePackageConfigHelpers)
set(here ${CMAKE_CURRENT_LIST_DIR})
set(integrations ${PROJECT_SOURCE_DIR}/integrations)

if(SKBUILD)
  # The program itself is the wheel's script, so that no Python starts before a compile.
  set(bin ${SKBUILD_SCRIPTS_DIR})
  set(share ${SKBUILD_DATA_DIR}/share)
  set(python .)
else()
  set(bin bin)
  set(share share)
  set(GPUMAKE_PYTHON_DIR lib/python3/dist-packages CACHE STRING "Where the Python package goes")
  set(python ${GPUMAKE_PYTHON_DIR})
endif()

add_custom_command(OUTPUT gpumake.1 DEPENDS gpumake ${here}/manual ${here}/manual-end.man
  COMMAND ${here}/manual $<TARGET_FILE:gpumake> gpumake.1 VERBATIM)
add_custom_target(manual ALL DEPENDS gpumake.1)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/gpumake-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(TARGETS gpumake DESTINATION ${bin})
foreach(name gpumake-cc gpumake-worker)
  if(SKBUILD)
    install(PROGRAMS ${here}/alias DESTINATION ${bin} RENAME ${name})
  else()
    install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION ${bin})
  endif()
endforeach()
install(DIRECTORY ${integrations}/python/gpumake DESTINATION ${python} PATTERN __pycache__ EXCLUDE)
install(FILES ${integrations}/cmake/gpumake-config.cmake
              ${PROJECT_BINARY_DIR}/gpumake-config-version.cmake DESTINATION ${share}/cmake/gpumake)
install(FILES ${integrations}/meson/gpumake DESTINATION ${share}/meson/native)
install(FILES ${PROJECT_BINARY_DIR}/gpumake.1 DESTINATION ${share}/man/man1)
install(FILES ${here}/completion.bash DESTINATION ${share}/bash-completion/completions RENAME gpumake)
install(FILES ${here}/completion.zsh DESTINATION ${share}/zsh/site-functions RENAME _gpumake)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ DESTINATION ${share}/doc/gpumake)
