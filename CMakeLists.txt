cmake_minimum_required(VERSION 3.18)
project(v3 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
set(V3_NATIVE v3_plugin/_native)

# The same kernels, once per instruction set. Separate libraries keep AVX2 code out of the baseline's inline functions.
function(add_kernels name)
  add_library(${name} MODULE shaders/cpu.cpp)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX ".kernels")
  target_compile_options(${name} PRIVATE -O3 -fno-trapping-math -fno-math-errno -Wall -Wextra -Wno-psabi ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  install(TARGETS ${name} LIBRARY DESTINATION ${V3_NATIVE})
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_kernels(avx2 -mavx2 -mfma)
endif()

# CuPy compiles these at run time.
install(DIRECTORY shaders DESTINATION ${V3_NATIVE} PATTERN "cpu.cpp" EXCLUDE)

# `v3 install` copies these to the hosts.
install(DIRECTORY nuke resolve DESTINATION ${V3_NATIVE} PATTERN "__pycache__" EXCLUDE)

add_subdirectory(ofx_bridge)
