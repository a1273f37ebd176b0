find_package(GTest CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cc support/*.cc)
gather_by_folder(units ${sources})
add_executable(unit-tests ${units})
target_include_directories(unit-tests PRIVATE .)
target_compile_options(unit-tests PRIVATE -O0)  # They take far longer to optimise than to run.
target_link_libraries(unit-tests PRIVATE cli ctld noded sim stepd store GTest::gmock_main protobuf::libprotobuf-lite)
add_test(NAME unit-tests COMMAND unit-tests --gtest_brief=1)

add_library(stand-in-nvml SHARED system/stand_in_nvml.cc)
set_target_properties(stand-in-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY nvml)
target_compile_options(stand-in-nvml PRIVATE -fno-sanitize=all)  # As the real one, whose handles have their own type.

add_executable(pmi2-ring system/pmi2_ring.cc)
target_link_libraries(pmi2-ring PRIVATE pmi2)

add_library(stand-in-hangs SHARED system/stand_in_hangs.cc)
target_compile_options(stand-in-hangs PRIVATE -fno-sanitize=all)  # It is preloaded into the symbolizer too.

# In every build, since clang-tidy needs its header.
set(conversation ${PROJECT_BINARY_DIR}/generated/tests/fuzz/conversation.pb)
file(GLOB protos ${PROJECT_SOURCE_DIR}/proto/*.proto)
add_custom_command(
  OUTPUT ${conversation}.cc ${conversation}.h conversation.fields
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=lite:${PROJECT_BINARY_DIR}/generated --include_imports
          --descriptor_set_out=conversation.fields ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/conversation.proto
  DEPENDS fuzz/conversation.proto ${protos})
add_custom_target(conversation-proto ALL DEPENDS ${conversation}.h)

if(SLUICE_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-parsers fuzz/parsers.cc fuzz/pair_mutator.cc)
  target_link_libraries(fuzz-parsers PRIVATE cli sim stepd protobuf::libprotobuf-lite)
  add_executable(fuzz-conversation fuzz/conversation.cc fuzz/message_mutator.cc ${conversation}.cc)
  target_link_libraries(fuzz-conversation PRIVATE os sim protobuf::libprotobuf)
  foreach(program fuzz-parsers fuzz-conversation)
    target_include_directories(${program} PRIVATE .)
    target_link_options(${program} PRIVATE -fsanitize=fuzzer)
  endforeach()
  set_source_files_properties(fuzz/message_mutator.cc fuzz/pair_mutator.cc
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()
