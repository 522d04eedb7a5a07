pkg_check_modules(UMAD REQUIRED IMPORTED_TARGET libibumad)

add_executable(gets gets.c)
target_link_libraries(gets PRIVATE PkgConfig::UMAD)
set_target_properties(gets PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_executable(sockets sockets.c)
set_target_properties(sockets PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_library(file_timer OBJECT files.c)
add_executable(files $<TARGET_OBJECTS:file_timer>)
add_executable(static_files $<TARGET_OBJECTS:file_timer>)
target_link_options(static_files PRIVATE -static)
set_target_properties(files static_files PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

pkg_check_modules(OPENMPI REQUIRED IMPORTED_TARGET ompi-c)
add_executable(allreduce allreduce.c)
target_link_libraries(allreduce PRIVATE PkgConfig::OPENMPI)
set_target_properties(allreduce PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)

add_executable(calls calls.c)
target_link_libraries(calls PRIVATE rdmacm ibverbs)
set_target_properties(calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY .)
