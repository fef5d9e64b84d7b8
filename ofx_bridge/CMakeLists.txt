# Part of the package's build, and a project of its own for cross-compiling and for the tests.
cmake_minimum_required(VERSION 3.18)
project(v3_ofx LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
find_package(Threads REQUIRED)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)

get_filename_component(repository "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)
set(declared "${CMAKE_CURRENT_BINARY_DIR}/declared.h")
file(GLOB declarations "${repository}/v3_plugin/*.py" "${repository}/v3_plugin/timing/*.py")
add_custom_command(
  OUTPUT "${declared}"
  COMMAND "${Python_EXECUTABLE}" -B -m ofx_bridge.declare "${declared}"
  WORKING_DIRECTORY "${repository}"
  DEPENDS declare.py ../v3_plugin/engine/parameters.py ../v3_plugin/engine/protocol.py ${declarations}
  VERBATIM)

add_library(v3_ofx MODULE
  engine.cpp host.cpp instance.cpp message.cpp parameters.cpp plugin.cpp request.cpp "${declared}")
target_include_directories(v3_ofx PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(v3_ofx PRIVATE -Wall -Wextra)
target_link_libraries(v3_ofx PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

set(bundle "${CMAKE_CURRENT_BINARY_DIR}/V3.ofx.bundle")
if(WIN32)
  set(architecture Win64)
  target_sources(v3_ofx PRIVATE process_windows.cpp)
  target_link_options(v3_ofx PRIVATE -static)  # A host would not find MinGW's own libraries.
elseif(APPLE)
  set(architecture MacOS)
  target_sources(v3_ofx PRIVATE process_posix.cpp)
  target_link_options(v3_ofx PRIVATE "LINKER:-exported_symbol,_OfxGetPlugin,-exported_symbol,_OfxGetNumberOfPlugins")
  configure_file(Info.plist "${bundle}/Contents/Info.plist" COPYONLY)
else()
  string(REPLACE "_" "-" architecture "Linux-${CMAKE_SYSTEM_PROCESSOR}")
  target_sources(v3_ofx PRIVATE process_posix.cpp)
  # Never unmapped, because a host may close the library without the Unload action while our thread runs in it.
  target_link_options(v3_ofx PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
endif()
set_target_properties(v3_ofx PROPERTIES
  PREFIX "" OUTPUT_NAME V3 SUFFIX .ofx LIBRARY_OUTPUT_DIRECTORY "${bundle}/Contents/${architecture}")

if(DEFINED V3_NATIVE)
  install(DIRECTORY "${bundle}" DESTINATION ${V3_NATIVE} USE_SOURCE_PERMISSIONS)
endif()
