cmake_minimum_required(VERSION 4.4)
project(fauxfab VERSION 0.1.0 LANGUAGES C)

# Clang is for the fuzzers.
set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "fauxfab needs GCC ${oldest_GNU} or Clang ${oldest_Clang}, but ${CMAKE_C_COMPILER} is "
    "${CMAKE_C_COMPILER_VERSION}. Name another in CC, and use a new build folder.")
endif()

option(FAUXFAB_WERROR "Treat warnings as errors" OFF)
option(FAUXFAB_SANITIZE "Build with AddressSanitizer and UBSan, all but the preload" OFF)
option(FAUXFAB_TESTS "Build the tests and the benchmark's programs" OFF)
option(FAUXFAB_FUZZ "Build the fuzz targets with libFuzzer; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Assertions guard our own invariants, and stay on.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${FAUXFAB_WERROR})
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# A request crosses several files on its way, and should be inlined across them.
include(CheckIPOSupported)
check_ipo_supported(RESULT lto_supported)
if(lto_supported AND NOT FAUXFAB_SANITIZE)
  set(CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wundef -Wvla -Wformat=2 -Wno-format-nonliteral
  -Wno-missing-field-initializers -Wno-format-truncation -fno-plt)
# Structs go whole to other processes, so an initialiser must clear all of a union in one.
add_compile_options($<$<C_COMPILER_ID:GNU>:-fzero-init-padding-bits=unions>)
include_directories(src)

find_package(PkgConfig REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET expat jansson libevent_core libmnl libseccomp libzstd zlib)
pkg_check_modules(CLI_LIBS REQUIRED IMPORTED_TARGET libevent_extra yaml-0.1)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
find_library(CSV csv REQUIRED)
find_path(UTHASH_INCLUDE uthash.h REQUIRED)
# These are for constants and structs; nothing links the libraries.
find_path(VERBS_INCLUDE infiniband/verbs.h REQUIRED)
find_path(URING_INCLUDE liburing.h REQUIRED)

function(sources_in variable)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/src/\\1/*.c" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE found CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${found} PARENT_SCOPE)
endfunction()

sources_in(core_sources base wire model net layer agent ipc host verbs)
sources_in(server_sources topo sim manager traffic check saved ops guest server)
sources_in(cli_sources cli)
sources_in(preload_sources preload)
sources_in(slow_sources preload/slow)
list(REMOVE_ITEM preload_sources ${slow_sources})

set(preload_folder lib/fauxfab)
set(web_folder share/fauxfab/web)

# The core runs in every program too, so it needs libc alone.
add_library(core STATIC ${core_sources})
add_library(server STATIC ${server_sources})
target_link_libraries(server PUBLIC core PkgConfig::LIBS ${CSV} m)
target_compile_definitions(server PRIVATE PRELOAD_PATH="${preload_folder}/libfauxfab-preload.so"
  STAND_INS_PATH="${preload_folder}/bin")

add_executable(fauxfab ${cli_sources})
target_link_libraries(fauxfab PRIVATE server PkgConfig::CLI_LIBS)
target_link_options(fauxfab PRIVATE LINKER:--export-dynamic-symbol=fauxfab_keeps_real_time)
target_compile_definitions(fauxfab PRIVATE FAUXFAB_VERSION="${PROJECT_VERSION}" WEB_PATH="${web_folder}")

file(GLOB web_files CONFIGURE_DEPENDS web/*)
foreach(file ${web_files} ${CHART_JS})
  cmake_path(GET file FILENAME name)
  configure_file(${file} ${web_folder}/${name} COPYONLY)
endforeach()

# A host's PATH starts here, so that it has an ssh even if the machine has none.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_folder}/bin)
file(CREATE_LINK ../../../bin/fauxfab ${PROJECT_BINARY_DIR}/${preload_folder}/bin/ssh SYMBOLIC)

set(preload_core core)
if(FAUXFAB_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(FAUXFAB_FUZZ)
    list(APPEND sanitizers -fsanitize=fuzzer-no-link)
  endif()
  target_compile_options(core PUBLIC ${sanitizers})
  target_link_options(core PUBLIC ${sanitizers})
  # Stock programs do not have the sanitizers' run-time.
  add_library(plain_core STATIC ${core_sources})
  set(preload_core plain_core)
endif()

add_library(fauxfab-preload MODULE ${preload_sources})
add_library(fauxfab-slow MODULE ${slow_sources} src/preload/libc.c)
foreach(library fauxfab-preload fauxfab-slow)
  target_link_libraries(${library} PRIVATE ${preload_core})
  # libc's checked inline versions would clash with our definitions.
  target_compile_options(${library} PRIVATE -U_FORTIFY_SOURCE)
  target_link_options(${library} PRIVATE LINKER:-z,defs,-Bsymbolic-functions,--gc-sections)
  set_target_properties(${library} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${preload_folder})
endforeach()

add_custom_command(OUTPUT fauxfab.1 DEPENDS fauxfab man/fauxfab.1.in man/generate VERBATIM
  COMMAND ${PROJECT_SOURCE_DIR}/man/generate $<TARGET_FILE:fauxfab> fauxfab.1)
add_custom_target(manual ALL DEPENDS fauxfab.1)

install(TARGETS fauxfab RUNTIME DESTINATION bin)
install(TARGETS fauxfab-preload fauxfab-slow LIBRARY DESTINATION ${preload_folder})
install(DIRECTORY ${PROJECT_BINARY_DIR}/${web_folder}/ DESTINATION ${web_folder})
install(DIRECTORY ${PROJECT_BINARY_DIR}/${preload_folder}/bin DESTINATION ${preload_folder})
install(DIRECTORY examples DESTINATION share/fauxfab)
install(DIRECTORY docs DESTINATION share/doc/fauxfab)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/fauxfab)
install(FILES ${PROJECT_BINARY_DIR}/fauxfab.1 DESTINATION share/man/man1)
install(FILES man/completion.bash DESTINATION share/bash-completion/completions RENAME fauxfab)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The fauxfab authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "emulator of InfiniBand, Omni-Path and RoCE fabrics")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Unmodified subnet managers, diagnostics, exporters and verbs programs run\non it with no hardware and no root.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "infiniband-diags, ibverbs-providers")
# Not OpenSM: installing it starts a service, which would manage a real fabric.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "ibverbs-utils, opa-basic-tools")
include(CPack)

if(FAUXFAB_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
