add_executable(fill-history fill_history.cc)
target_link_libraries(fill-history PRIVATE core os store protobuf::libprotobuf-lite)

file(GLOB sources CONFIGURE_DEPENDS load/*.cc)
gather_by_folder(units ${sources})
add_executable(load ${units})
target_include_directories(load PRIVATE .)
target_link_libraries(load PRIVATE net store protobuf::libprotobuf-lite)
set_target_properties(load PROPERTIES OUTPUT_NAME load-generator)
