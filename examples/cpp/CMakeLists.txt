cmake_minimum_required(VERSION 3.20)
project(shrink LANGUAGES CXX)

find_package(onnxc 0.1 REQUIRED)
add_executable(shrink shrink.cpp)
target_link_libraries(shrink PRIVATE onnxc::onnxc)
add_executable(slice_and_loop slice_and_loop.cpp)
target_link_libraries(slice_and_loop PRIVATE onnxc::onnxc)
