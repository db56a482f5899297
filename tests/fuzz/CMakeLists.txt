# Only clang can link these. Other builds define them so that clang-tidy has their compile commands.

add_library(fuzz_main OBJECT fuzzer.cpp)
target_include_directories(fuzz_main PRIVATE ${PROJECT_SOURCE_DIR})
add_library(fuzz_support STATIC isolation.cpp paths_agree.cpp script.cpp)
target_link_libraries(fuzz_support PUBLIC control)
add_custom_target(fuzzers)

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM fuzzer)
  add_executable(${fuzzer} ${source})
  target_link_libraries(${fuzzer} PRIVATE fuzz_main fuzz_support)
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${fuzzer})
endforeach()
