cmake_minimum_required(VERSION 3.18)
project(stand_in_host LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Threads REQUIRED)
add_executable(host actions.cpp main.cpp suites.cpp)
target_include_directories(host PRIVATE ../../../ofx_bridge)
target_link_libraries(host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(host PRIVATE -Wall -Wextra)
# Its three files share the standard headers, which are most of the time to compile.
set_target_properties(host PROPERTIES UNITY_BUILD ON)

if(WITH_PLUGIN)
  add_subdirectory(../../../ofx_bridge plugin)
  set_target_properties(v3_ofx PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(v3_ofx PRIVATE -Wno-subobject-linkage)  # Only a unity build has this.
endif()
