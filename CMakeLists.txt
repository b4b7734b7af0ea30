cmake_minimum_required(VERSION 3.25)

file(STRINGS include/sennit/version.hpp version_line REGEX "version = ")
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(sennit VERSION ${version} LANGUAGES CXX)

option(SENNIT_BUILD_COMMAND "Build the sennit command" ${PROJECT_IS_TOP_LEVEL})
option(SENNIT_BUILD_PYTHON "Build the Python package" OFF)
option(SENNIT_BUILD_TESTS "Build the tests and the examples" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
add_subdirectory(src)

add_library(sennit $<TARGET_OBJECTS:sennit_objects>)
add_library(sennit::sennit ALIAS sennit)
target_compile_features(sennit PUBLIC cxx_std_20)
target_include_directories(sennit PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(sennit PRIVATE ${sennit_libraries})
# The ABI is not stable, so every version has its own name.
set_target_properties(sennit PROPERTIES SOVERSION ${PROJECT_VERSION})

if(SENNIT_BUILD_COMMAND OR SENNIT_BUILD_PYTHON)
  add_subdirectory(cli)
endif()
if(SENNIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SENNIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(NOT SKBUILD)
  include(cmake/install.cmake)
endif()
