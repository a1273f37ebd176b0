# The programs find one another in one folder, so that folder is a private one, and PREFIX/bin has links into it.
set(CMAKE_INSTALL_MESSAGE NEVER)

# CMake would make the folders by the caller's umask, which for root is often one that keeps users out.
install(CODE [[
  foreach(folder lib/sluice/bin share/bash-completion/completions share/doc/sluice)
    execute_process(COMMAND install -d "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${folder}" COMMAND_ERROR_IS_FATAL ANY)
  endforeach()]])
install(TARGETS sluice sluice-ctld sluice-lua sluice-noded sluice-stepd DESTINATION lib/sluice/bin)
install(PROGRAMS ../scripts/sluice-export DESTINATION lib/sluice/bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME sluice)
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE DESTINATION share/doc/sluice)
install(DIRECTORY ../docs ../conf DESTINATION share/doc/sluice)
install(SCRIPT finish.cmake)
