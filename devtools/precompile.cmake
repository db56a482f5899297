# Precompiles devtools/precompiled.h for every target, and makes its inline functions and templates into one object.
# CMake's own precompiled headers have no such object, and save a third as much. It runs while configuring, since
# nothing could be built beside it.

set(header ${PROJECT_SOURCE_DIR}/devtools/precompiled.h)
set(precompiled ${PROJECT_BINARY_DIR}/precompiled.pch)
add_compile_options(-pthread -fPIE)
add_compile_definitions(FMT_SHARED SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL SPDLOG_SHARED_LIB)

get_directory_property(options COMPILE_OPTIONS)
get_directory_property(definitions COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
string(TOUPPER ${CMAKE_BUILD_TYPE} build_type)
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
set(compile ${CMAKE_CXX_COMPILER} -std=c++20 ${flags} ${options} ${definitions} -w)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
if(${header} IS_NEWER_THAN ${precompiled}.o OR NOT compile STREQUAL TENANTRY_PRECOMPILED_WITH)
  execute_process(COMMAND ${compile} -fpch-instantiate-templates -fpch-codegen -x c++-header ${header} -o ${precompiled}
                  COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND ${compile} -ffunction-sections -c ${precompiled} -o ${precompiled}.o
                  COMMAND_ERROR_IS_FATAL ANY)
  set(TENANTRY_PRECOMPILED_WITH "${compile}" CACHE INTERNAL "")
endif()

add_compile_options("SHELL:-include-pch ${precompiled}")
# Some of libstdc++'s inline functions call what it does not export, so the unused ones must go.
add_link_options(-fuse-ld=lld LINKER:--gc-sections)
link_libraries(${precompiled}.o spdlog::spdlog)
