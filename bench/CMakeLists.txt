pkg_check_modules(RDKAFKA_CPP REQUIRED IMPORTED_TARGET rdkafka++)

add_executable(tenantry_load connection.cpp delay.cpp main.cpp raw_loads.cpp rdkafka_loads.cpp)
target_include_directories(tenantry_load PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenantry_load PRIVATE Boost::headers CLI11::CLI11 OpenSSL::SSL PkgConfig::RDKAFKA_CPP Threads::Threads)
