add_executable(fill-history fill_history.cc)
target_link_libraries(fill-history PRIVATE core os store protobuf::libprotobuf-lite)
