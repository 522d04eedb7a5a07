pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)

add_executable(gets gets.c)
target_link_libraries(gets PRIVATE PkgConfig::UMAD)
set_target_properties(gets PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_executable(sockets sockets.c)
set_target_properties(sockets PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_executable(files files.c ../src/base/clock.c)
add_executable(static_files files.c ../src/base/clock.c)
target_link_options(static_files PRIVATE -static)
set_target_properties(files static_files PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
