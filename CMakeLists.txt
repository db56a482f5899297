cmake_minimum_required(VERSION 3.25)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE_PROGRAM})
endif()

project(tenantry VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Time goes to the kernel, not to our loops, so -O3 would only slow the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

option(BUILD_TESTING "Build the tests and the benchmark's load generator" ON)
option(TENANTRY_WERROR "Treat compiler warnings as errors" OFF)
option(TENANTRY_GROUP_SOURCES "Compile files in groups, which is quicker, if there is a Python to sort them" ON)
option(TENANTRY_ASSERTIONS "Check indexes and empty values in the standard library, in optimised builds too" ON)
option(TENANTRY_PRECOMPILE "Compile the libraries' headers once; needs clang and lld" OFF)
set(TENANTRY_PROFILE "" CACHE STRING "generate or use; devtools/optimise.sh sets it")
set(TENANTRY_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Designated initializers leave members out on purpose.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers -fstack-protector-strong)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # g++ 12 reports overlaps inside std::string that cannot happen
endif()
if(TENANTRY_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_BUILD_TYPE MATCHES "Rel")
  set(TENANTRY_HARDENED ON)
  # Some compilers define their own level, and warn of a second.
  add_compile_options(-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-clash-protection -fPIE -fno-plt)
  add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack)
  if(TENANTRY_ASSERTIONS)
    add_compile_definitions(_GLIBCXX_ASSERTIONS)
  endif()
endif()
if(TENANTRY_SANITIZE)
  add_compile_options(-fsanitize=${TENANTRY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TENANTRY_SANITIZE})
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(CLI11 REQUIRED)
find_package(CURL 7.88 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(spdlog REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)
find_path(CPP_JWT_INCLUDE_DIR jwt/jwt.hpp REQUIRED)
find_path(DATE_INCLUDE_DIR date/date.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(RDKAFKA REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(CODECS REQUIRED IMPORTED_TARGET zlib libzstd liblz4 snappy)
pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET avro-c protobuf)

if(TENANTRY_PRECOMPILE)
  include(devtools/precompile.cmake)
endif()

# A static library of the sources in FOLDERS. devtools/layers.py checks what each folder includes.
function(tenantry_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" "FOLDERS;USES")
  list(TRANSFORM library_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${library_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${library_USES})
endfunction()

tenantry_library(base FOLDERS base USES CURL::libcurl fmt::fmt OpenSSL::Crypto nlohmann_json::nlohmann_json Threads::Threads)
tenantry_library(protocol FOLDERS protocol USES base)
tenantry_library(tenancy FOLDERS tenancy tenancy/access tenancy/topics tenancy/changes USES protocol PkgConfig::RE2)
tenantry_library(login FOLDERS tenancy/login USES tenancy)
tenantry_library(rules FOLDERS tenancy/rules tenancy/rules/* USES protocol tenancy)
tenantry_library(jsonschema FOLDERS jsonschema USES base PkgConfig::RE2)
tenantry_library(config FOLDERS config config/* USES login jsonschema tomlplusplus::tomlplusplus OpenSSL::SSL)
tenantry_library(net FOLDERS net USES protocol config Boost::headers)
tenantry_library(http FOLDERS http USES net spdlog::spdlog)
tenantry_library(telemetry FOLDERS telemetry USES protocol config spdlog::spdlog)
tenantry_library(cluster FOLDERS cluster cluster/* USES http spdlog::spdlog PkgConfig::RDKAFKA PkgConfig::CODECS)
tenantry_library(proxy FOLDERS proxy proxy/* USES cluster rules telemetry)
tenantry_library(schemas FOLDERS schemas USES proxy)
tenantry_library(ontology FOLDERS ontology USES cluster)
tenantry_library(control FOLDERS control control/* USES schemas ontology)
target_link_libraries(base PRIVATE spdlog::spdlog Boost::headers)
target_link_libraries(jsonschema PRIVATE Boost::url)
target_link_libraries(http PRIVATE Boost::url)
set_source_files_properties(telemetry/metrics.cpp control/api/overview.cpp
                            PROPERTIES COMPILE_DEFINITIONS TENANTRY_VERSION="${PROJECT_VERSION}")

file(GLOB assets CONFIGURE_DEPENDS control/api/openapi.json control/console/*.html control/console/*.css
     control/console/*.js control/console/*.svg)
add_custom_command(
  OUTPUT assets.cpp
  COMMAND ${CMAKE_COMMAND} "-DINPUTS=${assets}" -DOUTPUT=assets.cpp -P ${PROJECT_SOURCE_DIR}/control/api/embed.cmake
  DEPENDS ${assets} control/api/embed.cmake
  VERBATIM)
target_sources(control PRIVATE ${PROJECT_BINARY_DIR}/assets.cpp)
set_source_files_properties(${PROJECT_BINARY_DIR}/assets.cpp PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(tenantry ${cli_sources})
target_link_libraries(tenantry PRIVATE control Boost::url CLI11::CLI11)
target_compile_definitions(tenantry PRIVATE TENANTRY_VERSION="${PROJECT_VERSION}")

# The proxy runs it for a peek, and does not load these libraries itself.
add_executable(tenantry-decoder decoder/avro.cpp decoder/main.cpp decoder/protobuf.cpp)
target_include_directories(tenantry-decoder PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenantry-decoder PRIVATE PkgConfig::FORMATS nlohmann_json::nlohmann_json)
if(NOT TENANTRY_SANITIZE)  # a sanitizer cannot run within its limit on memory
  add_dependencies(tenantry tenantry-decoder)
else()
  set_target_properties(tenantry-decoder PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# No Kafka request runs this code, and it is the slowest to compile.
set(seldom_run http schemas ontology control tenantry tenantry-decoder)
if(TENANTRY_PROFILE)
  set(profiled protocol tenancy login rules net http proxy schemas)
  list(REMOVE_ITEM seldom_run ${profiled})
  include(devtools/profile.cmake)
endif()
foreach(target IN LISTS seldom_run)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

include(deploy/packaging.cmake)

find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(TENANTRY_GROUP_SOURCES AND Python3_FOUND)
  include(devtools/unity.cmake)
endif()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
