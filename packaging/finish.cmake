# The last step of `cmake --install`, by which time the prefix is known and the programs can be asked what they have.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
execute_process(COMMAND "${CMAKE_CURRENT_LIST_DIR}/furnish" "${prefix}" "$ENV{DESTDIR}"
                OUTPUT_VARIABLE made OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" made "${made}")
list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${made})

# A staged copy gets Slurm's names on the host where it ends up.
if("$ENV{DESTDIR}" STREQUAL "")
  message(STATUS "Sluice is installed in ${prefix}")
  execute_process(COMMAND "${prefix}/bin/sluice" switch auto COMMAND_ERROR_IS_FATAL ANY)
  list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${prefix}/lib/sluice/switched")
endif()
