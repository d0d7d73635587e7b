cmake_minimum_required(VERSION 3.20)
project(onnxc VERSION 0.1.0 LANGUAGES CXX)

option(ONNXC_TESTS "Build the C++ tests" OFF)
option(ONNXC_PYTHON "Build the Python module" OFF)
option(ONNXC_STABLE_ABI "Build one module for every supported Python" OFF)
option(ONNXC_UNITY "Compile each folder as one file: a faster full build, a slower incremental one" ON)
option(ONNXC_PGO "Optimize with a profile, which takes two builds and needs GCC and Python" OFF)
option(ONNXC_WERROR "Treat warnings as errors" OFF)
# Inside another project, as with FetchContent, only the library is built, and that project's settings stay its own.
string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
if(is_top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
  message(FATAL_ERROR "onnxc needs the checked arithmetic of GCC or Clang. For Visual Studio's Clang, set the "
                      "environment variable CMAKE_GENERATOR_TOOLSET to ClangCL.")
endif()
if(NOT MSVC)
  # Walking graphs has little to gain from -O3, which takes longer to compile.
  string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # At -O2, GCC alone leaves the loops over weights unvectorised.
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -ftree-vectorize -fvect-cost-model=dynamic")
endif()
include(GNUInstallDirs)

# Gives `target` the project's warnings and every source file under `folders`.
function(onnxc_sources target)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
    foreach(file IN LISTS files)
      get_filename_component(directory ${file} DIRECTORY)
      file(RELATIVE_PATH directory ${PROJECT_SOURCE_DIR} ${directory})
      string(MAKE_C_IDENTIFIER ${directory} group)
      set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    target_sources(${target} PRIVATE ${files})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${ONNXC_UNITY} UNITY_BUILD_MODE GROUP CXX_EXTENSIONS OFF)
  if(NOT ONNXC_UNITY)
    # Otherwise most of the time goes into parsing these again for each file.
    target_precompile_headers(${target} PRIVATE <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory>
                                                <optional> <set> <span> <string> <unordered_map> <unordered_set>
                                                <variant> <vector>)
  endif()
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # Folding must round as written, so no fused multiply-add.
  if(MSVC)
    target_compile_options(${target} PRIVATE /utf-8 /bigobj /clang:-ffp-contract=off)
  else()
    target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off
                                             $<$<BOOL:${ONNXC_WERROR}>:-Werror> $<$<BOOL:${MINGW}>:-Wa,-mbig-obj>
                                             "$<$<CONFIG:Release>:-ffunction-sections;-fdata-sections>")
    # GCC gives these falsely for std::optional and std::string.
    target_compile_options(${target} PRIVATE
                           "$<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:-Wno-maybe-uninitialized;-Wno-restrict>")
  endif()
endfunction()

add_library(onnxc STATIC)
add_library(onnxc::onnxc ALIAS onnxc)
set(layers support ir ops format eval shape check cost target pass author rewrite layout passes quantize pipeline cut edit report api)
list(TRANSFORM layers PREPEND src/)
onnxc_sources(onnxc ${layers})
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)
target_include_directories(onnxc SYSTEM PRIVATE ${ONNXC_JSON_INCLUDE_DIR})
target_compile_features(onnxc PUBLIC cxx_std_20)
target_link_options(onnxc INTERFACE $<$<PLATFORM_ID:Linux,FreeBSD>:-pthread>)
target_include_directories(onnxc PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                        $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(onnxc PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                       VISIBILITY_INLINES_HIDDEN ON)
if(ONNXC_PGO)
  include(cmake/ProfileGuided.cmake)
endif()

add_executable(onnxc_cli)
onnxc_sources(onnxc_cli src/cli)
target_link_libraries(onnxc_cli PRIVATE onnxc)
onnxc_use_mimalloc(onnxc_cli)
set_target_properties(onnxc_cli PROPERTIES OUTPUT_NAME onnxc EXCLUDE_FROM_ALL $<NOT:${is_top_level}>)
target_compile_definitions(onnxc_cli PRIVATE ONNXC_VERSION="${PROJECT_VERSION}")
# Loading the C++ runtime would take longer than optimizing a small model.
include(CheckLinkerFlag)
foreach(flag -static-libstdc++ -static-libgcc -Wl,--gc-sections)
  string(MAKE_C_IDENTIFIER "ONNXC_LINKS_WITH${flag}" works)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    check_linker_flag(CXX ${flag} ${works})
  endif()
  if(${works})
    target_link_options(onnxc_cli PRIVATE $<$<CONFIG:Release>:${flag}>)
  endif()
endforeach()
# As much stack as other systems give, and no DLL to install beside the command.
if(MSVC)
  target_link_options(onnxc_cli PRIVATE /STACK:8388608)
elseif(MINGW)
  target_link_options(onnxc_cli PRIVATE LINKER:--stack,8388608 -static)
endif()

if(ONNXC_PYTHON)
  include(cmake/Python.cmake)
endif()
if(is_top_level AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()

if(ONNXC_TESTS)
  include(cmake/GoogleTest.cmake)
  add_executable(onnxc_tests)
  onnxc_sources(onnxc_tests tests)
  target_include_directories(onnxc_tests PRIVATE tests)
  target_link_libraries(onnxc_tests PRIVATE onnxc GTest::gtest_main)
  # The time is spent in the library; optimizing the tests themselves would only slow the build.
  target_compile_options(onnxc_tests PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)
endif()
