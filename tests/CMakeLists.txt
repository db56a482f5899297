find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Test code is long and runs once, so optimising it only slows the build.
function(tenantry_test_program name directory)
  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.cpp)
  add_executable(${name} ${sources})
  target_compile_options(${name} PRIVATE -O0)
  if(TENANTRY_HARDENED)
    target_compile_options(${name} PRIVATE "SHELL:-U _FORTIFY_SOURCE")  # it needs optimisation
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(${name} PRIVATE TENANTRY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE GTest::gtest_main GTest::gmock ${ARGN})
endfunction()

file(GLOB libraries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*/*.cpp)
list(TRANSFORM libraries REPLACE "/.*" "")
list(REMOVE_DUPLICATES libraries)
foreach(library IN LISTS libraries)
  tenantry_test_program(${library}_test unit/${library} ${library} rapidcheck)
  add_test(NAME ${library} COMMAND ${library}_test)
endforeach()

# These take longer than all the others together, so they start first, and in two halves.
add_test(NAME proxy_second_half COMMAND proxy_test)
set_tests_properties(proxy PROPERTIES COST 10 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")
set_tests_properties(proxy_second_half PROPERTIES COST 10 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")

# Needs a cluster and a proxy, so the end-to-end suite starts it.
tenantry_test_program(librdkafka_test librdkafka PkgConfig::RDKAFKA)

if(TENANTRY_HARDENED)
  add_test(NAME hardening
           COMMAND ${CMAKE_COMMAND} -DREADELF=${CMAKE_READELF} -DPROGRAM=$<TARGET_FILE:tenantry>
                   -DASSERTIONS=${TENANTRY_ASSERTIONS} -P ${CMAKE_CURRENT_SOURCE_DIR}/hardening.cmake)
endif()

if(TENANTRY_SANITIZE)
  target_sources(tenantry PRIVATE sanitizers/c11_threads.cpp)
endif()

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
