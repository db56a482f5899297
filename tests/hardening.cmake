# Reads the hardening of PROGRAM from the binary, since a flag that is overridden or misspelt fails silently.
execute_process(COMMAND ${READELF} --wide --program-headers --dynamic --dyn-syms ${PROGRAM}
                OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)

function(expect protection pattern)
  if(NOT facts MATCHES "${pattern}")
    message(SEND_ERROR "${PROGRAM} lacks ${protection}")
  endif()
endfunction()

expect("read-only relocations" "GNU_RELRO")
expect("binding at start, which makes RELRO full" "BIND_NOW")
expect("position independence" "Flags:[^\n]* PIE")
expect("a stack that cannot be executed" "GNU_STACK[^\n]* RW  ")
expect("stack protectors" "__stack_chk_fail")
expect("_FORTIFY_SOURCE" "__[a-z]+_chk@")
if(ASSERTIONS)
  expect("_GLIBCXX_ASSERTIONS" "__glibcxx_assert_fail")
endif()
