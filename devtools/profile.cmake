# The flags of devtools/optimise.sh's two builds, for the libraries in `profiled`.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  message(FATAL_ERROR "TENANTRY_PROFILE needs g++")
elseif(TENANTRY_PROFILE STREQUAL "generate")
  set(profile_flags -fprofile-generate -fprofile-update=prefer-atomic)
elseif(TENANTRY_PROFILE STREQUAL "use")
  # What the training never runs is compiled as without a profile, and not for size. Linking as a whole gains nothing
  # by itself, but lets the profile put the code of a request on a few pages.
  set(profile_flags -fprofile-use -fprofile-partial-training -fprofile-correction -flto=auto)
else()
  message(FATAL_ERROR "TENANTRY_PROFILE is generate or use, not ${TENANTRY_PROFILE}")
endif()

foreach(target IN LISTS profiled)
  # The plain build is the one that is kept free of warnings: these depend on the counts.
  target_compile_options(${target} PRIVATE ${profile_flags} -Wno-error -Wno-missing-profile)
  target_link_options(${target} INTERFACE ${profile_flags})
endforeach()
