cmake_minimum_required(VERSION 3.18)
project(gpumake VERSION 0.1.0 LANGUAGES C)

option(GPUMAKE_TESTS "Build the unit tests (needs cmocka)" OFF)
option(GPUMAKE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET glib-2.0>=2.68 nettle libzstd jansson yaml-0.1)
# Only its headers: the library is loaded when a shared cache is asked.
pkg_check_modules(CURL REQUIRED libcurl)

# Everything but main(), so that unit tests link what the program runs.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli/main\\.c|preload/[^/]*)$")
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src ${CURL_INCLUDE_DIRS})
target_compile_definitions(core PUBLIC GPUMAKE_VERSION="${PROJECT_VERSION}")
target_link_libraries(core PUBLIC PkgConfig::LIBS ${CMAKE_DL_LIBS})
if(GPUMAKE_SANITIZE)
  target_compile_options(core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(core PUBLIC -fsanitize=address,undefined)
endif()

# The library that runs inside the compilers. The program carries it, so it is not installed.
file(GLOB preload_sources CONFIGURE_DEPENDS src/preload/*.c)
add_library(preload MODULE ${preload_sources})
target_include_directories(preload PRIVATE src)
target_compile_options(preload PRIVATE -O2 -fvisibility=hidden -U_FORTIFY_SOURCE)
target_link_options(preload PRIVATE -s -Wl,-z,now)
target_link_libraries(preload PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(core preload)
set_source_files_properties(src/exec/preload_image.c PROPERTIES
  OBJECT_DEPENDS ${PROJECT_BINARY_DIR}/libpreload.so
  COMPILE_DEFINITIONS PRELOAD_FILE="${PROJECT_BINARY_DIR}/libpreload.so")

add_executable(gpumake src/cli/main.c)
include(packaging/libraries.cmake)
file(CREATE_LINK gpumake ${PROJECT_BINARY_DIR}/gpumake-cc SYMBOLIC)
file(CREATE_LINK gpumake ${PROJECT_BINARY_DIR}/gpumake-worker SYMBOLIC)
include(packaging/install.cmake)

if(GPUMAKE_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB unit_tests CONFIGURE_DEPENDS tests/unit/test_*.c)
  foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE core PkgConfig::CMOCKA)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
endif()
