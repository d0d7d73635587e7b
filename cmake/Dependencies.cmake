# Finds nlohmann/json and mimalloc: in the Python environment of the build, if it has one, and else on the system.
set(site_packages ${CMAKE_PREFIX_PATH})
if(ONNXC_PYTHON OR Python_EXECUTABLE)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  list(APPEND site_packages ${Python_SITELIB} ${Python_SITEARCH})
endif()

find_path(ONNXC_JSON_INCLUDE_DIR nlohmann/json.hpp HINTS ${site_packages} PATH_SUFFIXES nlohmann_json/include)
if(NOT ONNXC_JSON_INCLUDE_DIR)
  message(FATAL_ERROR "onnxc needs nlohmann/json: install nlohmann-json3-dev or the like, or pip install nlohmann-json "
                      "and pass -DPython_EXECUTABLE=<that Python>.")
endif()

set(mimalloc_patterns ${site_packages})
list(TRANSFORM mimalloc_patterns APPEND /cmeel.prefix)
list(APPEND mimalloc_patterns ${CMAKE_PREFIX_PATH} ${CMAKE_SYSTEM_PREFIX_PATH})
list(TRANSFORM mimalloc_patterns APPEND /lib*/mimalloc-*)
file(GLOB mimalloc_folders ${mimalloc_patterns})
find_file(ONNXC_MIMALLOC_OBJECT mimalloc.o HINTS ${mimalloc_folders})

# Makes mimalloc serve `new` and `delete` in an optimized program or module for Linux. Other builds keep the system's
# allocator, which is the one that sanitizers watch, and the library leaves the choice to its host.
function(onnxc_use_mimalloc target)
  if(NOT (ONNXC_MIMALLOC_OBJECT AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_BUILD_TYPE STREQUAL "Release"))
    return()
  endif()
  # Its malloc and free stay hidden, since a module frees blocks that the C library allocated.
  set(object ${PROJECT_BINARY_DIR}/${target}_mimalloc.o)
  add_custom_command(OUTPUT ${object} DEPENDS ${ONNXC_MIMALLOC_OBJECT} VERBATIM
                     COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=_Z* ${ONNXC_MIMALLOC_OBJECT} ${object})
  target_sources(${target} PRIVATE ${object})
  # A private C++ runtime and private operators, so that no block is allocated by one and freed by the other.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: PyInit_*; local: *; };")
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
endfunction()
