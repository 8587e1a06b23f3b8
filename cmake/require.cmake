# Reports a dependency that was not found, with the package that has it. Configuring goes on, so
# that one attempt lists all that is missing.
function(ingot_require found what debian_package)
  if(NOT ${found})
    message(SEND_ERROR "Ingot needs ${what}, which was not found. On Debian or Ubuntu:\n"
      "  apt-get install ${debian_package}\n")
  endif()
endfunction()
