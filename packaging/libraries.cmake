# Loading shared libraries takes a fifth of a cache hit, so the program holds its libraries where
# they are Debian's own: that has their archives, and their notices in a known place.

option(GPUMAKE_STATIC "Link the libraries into the program, where they are Debian's or Ubuntu's" ON)

set(archives "")
if(GPUMAKE_STATIC AND NOT GPUMAKE_SANITIZE AND EXISTS /etc/debian_version)
  foreach(name IN LISTS LIBS_STATIC_LIBRARIES)
    if(NOT name MATCHES "^(m|dl|rt|pthread)$")
      find_library(archive_${name} lib${name}.a)
      get_filename_component(archive ${archive_${name}} REALPATH BASE_DIR /)
      list(APPEND archives ${archive})
    endif()
  endforeach()
  set(foreign ${archives} ${LIBS_LINK_LIBRARIES})
  list(FILTER foreign EXCLUDE REGEX "^/usr/lib/")
  if(foreign)
    message(STATUS "Linking the shared libraries, as these are not the system's: ${foreign}")
    set(archives "")
  endif()
endif()

if(archives)
  # The shared ones follow on the command line, and are then not needed.
  target_link_libraries(gpumake PRIVATE -Wl,--as-needed,--gc-sections $<TARGET_FILE:core> ${archives} m -pthread)
  if(SKBUILD)
    set(notices ${PROJECT_BINARY_DIR}/licenses)
    execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/notices ${notices} ${archives} RESULT_VARIABLE status)
    if(status)
      message(FATAL_ERROR "The notices of the static libraries could not be gathered")
    endif()
    install(DIRECTORY ${notices} DESTINATION ${SKBUILD_METADATA_DIR})
  endif()
endif()
target_link_libraries(gpumake PRIVATE core)

# For the Debian package, which must get its libraries' updates.
add_executable(gpumake-shared EXCLUDE_FROM_ALL src/cli/main.c)
target_link_libraries(gpumake-shared PRIVATE core)
