# Profile-guided optimization in one build: a nested build makes an instrumented command, tools/train_profile.py runs
# it, and the library is then compiled with the counts that it left, and optimized as a whole when it is linked.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "ONNXC_PGO needs GCC 12 or later")
endif()
# The counts are filed under each object's path, which must be the same in both builds.
target_compile_options(onnxc PRIVATE -fprofile-prefix-path=${PROJECT_BINARY_DIR})

if(ONNXC_COUNTS_FOLDER)
  target_compile_options(onnxc PRIVATE -fprofile-generate=${ONNXC_COUNTS_FOLDER})
  target_link_options(onnxc INTERFACE -fprofile-generate)
  return()
endif()

find_package(Python REQUIRED COMPONENTS Interpreter)
set(counts ${PROJECT_BINARY_DIR}/pgo/counts)
include(ExternalProject)
ExternalProject_Add(onnxc_profile
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  PREFIX ${PROJECT_BINARY_DIR}/pgo
  BINARY_DIR ${PROJECT_BINARY_DIR}/pgo/build
  CMAKE_CACHE_ARGS -DONNXC_PGO:BOOL=ON -DONNXC_COUNTS_FOLDER:PATH=${counts} -DONNXC_UNITY:BOOL=${ONNXC_UNITY}
                   -DCMAKE_BUILD_TYPE:STRING=${CMAKE_BUILD_TYPE} -DCMAKE_CXX_COMPILER:FILEPATH=${CMAKE_CXX_COMPILER}
                   -DCMAKE_CXX_FLAGS:STRING=${CMAKE_CXX_FLAGS} -DCMAKE_MAKE_PROGRAM:FILEPATH=${CMAKE_MAKE_PROGRAM}
                   -DONNXC_JSON_INCLUDE_DIR:PATH=${ONNXC_JSON_INCLUDE_DIR}
  BUILD_COMMAND ${CMAKE_COMMAND} --build . --target onnxc_cli
  INSTALL_COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/tools/train_profile.py <BINARY_DIR>/onnxc)
add_dependencies(onnxc onnxc_profile)
# Code that the training never reaches, such as the quantizer's, is optimized as usual and not for size.
target_compile_options(onnxc PRIVATE -fprofile-use=${counts} -fprofile-partial-training -fprofile-correction)
target_compile_options(onnxc PRIVATE -flto)
target_link_options(onnxc INTERFACE -flto=auto)
