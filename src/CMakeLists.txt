set(warnings -Wall -Wextra -Wconversion -Wshadow -Werror -Wno-missing-field-initializers)

# A library made of one folder. Its headers are reachable only through a link of its own, so a file can include
# a folder only if its library depends on it.
function(add_folder name)
  cmake_parse_arguments(arg "" "" "USES;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/(main|allocator)\\.cc$")
  gather_by_folder(units ${sources})
  add_library(${name} STATIC ${units})
  set(reach ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${reach})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${name} ${reach}/${name} SYMBOLIC)
  target_include_directories(${name} PUBLIC ${reach})
  target_compile_options(${name} PRIVATE ${warnings})
  target_link_libraries(${name} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
endfunction()

function(add_program name folder)
  add_executable(${name} ${folder}/main.cc)
  target_compile_options(${name} PRIVATE ${warnings})
  target_link_libraries(${name} PRIVATE ${folder} ${ARGN})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endfunction()

# Debian has no static fmt. Its header-only mode would more than double the time to compile each file, so that is
# compiled once, here.
file(CONFIGURE OUTPUT fmt.cc CONTENT "#include <fmt/format.h>\n")
add_library(static-fmt STATIC fmt.cc)
target_link_libraries(static-fmt PRIVATE fmt::fmt-header-only)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(static-fmt PRIVATE -fkeep-inline-functions)
else()
  target_link_libraries(static-fmt INTERFACE $<LINK_ONLY:fmt::fmt>)
endif()

add_folder(model USES proto static-fmt)
add_folder(os USES model)
add_folder(config USES model PRIVATE os)
add_folder(core USES config Boost::headers PRIVATE PkgConfig::BTREE)
add_folder(sim USES core)
add_folder(store USES model PRIVATE PkgConfig::BTREE SQLite::SQLite3)
add_folder(net USES os spdlog::spdlog
           PRIVATE Boost::headers OpenSSL::SSL PkgConfig::GRPC PkgConfig::NGHTTP2 Threads::Threads
                   nlohmann_json::nlohmann_json)
add_folder(twin USES config net store)
add_folder(ctld USES core twin PRIVATE web)
add_folder(noded USES net PRIVATE PkgConfig::HWLOC ${CMAKE_DL_LIBS})
add_folder(lua USES os PRIVATE PkgConfig::LUA)
add_folder(stepd USES os PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(stepd SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})  # The library is loaded only for a PMIx step.
add_folder(cli USES os sim PRIVATE nlohmann_json::nlohmann_json -l:libz.a)

add_folder(web USES config net PRIVATE cli nlohmann_json::nlohmann_json prometheus-cpp::core)

# The dashboard's files go into the controller as they are.
file(GLOB pages CONFIGURE_DEPENDS web/pages/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  cmake_path(GET page FILENAME name)
  file(READ ${page} text)
  string(APPEND embedded "{\"${name}\", R\"page(${text})page\"},\n")
endforeach()
file(GENERATE OUTPUT pages.cc CONTENT "#include \"web/page_files.h\"
const std::map<std::string_view, std::string_view> sluice::kPageFiles = {\n${embedded}};\n")
target_sources(web PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pages.cc)

add_program(sluice-ctld ctld protobuf::libprotobuf-lite)
if(NOT SLUICE_SANITIZE)
  target_sources(sluice-ctld PRIVATE ctld/allocator.cc)
  target_link_libraries(sluice-ctld PRIVATE PkgConfig::JEMALLOC)
endif()
add_program(sluice-lua lua protobuf::libprotobuf-lite)
add_program(sluice-noded noded protobuf::libprotobuf-lite)

# These two start or fork for every job, and loading shared libraries would be most of their cost.
# glibc stays dynamic for the sake of NSS.
set(lean -static-libstdc++ -static-libgcc -l:libprotobuf-lite.a)
add_program(sluice-stepd stepd)
add_program(sluice cli)
foreach(program sluice-stepd sluice)
  target_link_libraries(${program} PRIVATE proto ${lean})
endforeach()

target_link_options(sluice PRIVATE -no-pie)  # It has no privilege, and would relocate its tables at every call.
target_link_options(sluice-stepd PRIVATE -Wl,-z,now)  # Or each child would look up its symbols again.

foreach(command sacct sacctmgr salloc sattach sbatch sbcast scancel scontrol sdiag seff sinfo sprio squeue sreport srun
                sshare sstat)
  add_custom_command(TARGET sluice POST_BUILD
                     COMMAND ${CMAKE_COMMAND} -E create_symlink sluice ${PROJECT_BINARY_DIR}/bin/${command})
endforeach()
