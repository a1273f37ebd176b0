# The programs find one another in one folder, so that folder is a private one, and PREFIX/bin has links into it.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(CODE "set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS ${CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS})")
set(CMAKE_INSTALL_MESSAGE NEVER)

install(TARGETS sluice sluice-ctld sluice-lua sluice-noded sluice-stepd DESTINATION lib/sluice/bin)
install(PROGRAMS ../scripts/sluice-export DESTINATION lib/sluice/bin)
install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME sluice)
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE DESTINATION share/doc/sluice)
install(DIRECTORY ../docs ../conf DESTINATION share/doc/sluice)
install(SCRIPT finish.cmake)
