# The protobuf runtime is left to each program: commands link it statically, daemons share gRPC's.
file(GLOB protos CONFIGURE_DEPENDS *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(proto IN LISTS protos)
  cmake_path(GET proto STEM name)
  add_custom_command(
    OUTPUT ${generated}/proto/${name}.pb.cc ${generated}/proto/${name}.pb.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out=lite:${generated} ${proto}
    DEPENDS ${protos})
  list(APPEND sources ${generated}/proto/${name}.pb.cc)
endforeach()
add_library(proto STATIC ${sources})
target_include_directories(proto SYSTEM PUBLIC ${generated})
