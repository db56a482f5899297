# Only `./dev fuzz` builds these. Other builds define them so that clang-tidy has their compile commands.

# The parts of proxy/ and net/ that do no I/O: the rest would only add to the build.
file(GLOB conversation_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/proxy/conversation*.cpp)
list(APPEND conversation_sources proxy/api_versions.cpp proxy/detached_listing.cpp proxy/reception.cpp
     net/proxy_header.cpp net/socket.cpp)
list(TRANSFORM conversation_sources PREPEND ${PROJECT_SOURCE_DIR}/ REGEX "^[^/]")
add_library(fuzz_support STATIC ${conversation_sources} isolation.cpp paths_agree.cpp script.cpp)
target_link_libraries(fuzz_support PUBLIC login rules)
add_library(fuzz_main OBJECT fuzzer.cpp)
target_include_directories(fuzz_main PRIVATE ${PROJECT_SOURCE_DIR})

function(tenantry_fuzzer name)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE fuzz_main ${ARGN})
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endfunction()

foreach(name before_login proxy_header replies requests)
  tenantry_fuzzer(${name} fuzz_support)
endforeach()
tenantry_fuzzer(jwt login)
tenantry_fuzzer(names fuzz_support)
tenantry_fuzzer(sasl login)
