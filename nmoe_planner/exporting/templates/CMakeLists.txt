# @mark@
cmake_minimum_required(VERSION 3.15)
project(@name@_planner C)

option(@NAME@_NATIVE "Use every instruction of the processor that builds it" OFF)

add_library(@name@_planner STATIC @name@_planner.c @name@_tracker.c)
set_target_properties(@name@_planner PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_features(@name@_planner PRIVATE c_std_99)
target_include_directories(@name@_planner PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(@name@_planner PUBLIC m)
# Higher levels compile many times slower, and gain nothing on straight-line code.
target_compile_options(@name@_planner PRIVATE
  -O1 -fno-fast-math -fno-math-errno -ffp-contract=fast
  $<$<C_COMPILER_ID:GNU>:-fexpensive-optimizations>
  $<$<BOOL:${@NAME@_NATIVE}>:-march=native>)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  add_executable(@name@_example example.c)
  target_link_libraries(@name@_example PRIVATE @name@_planner)
endif()
