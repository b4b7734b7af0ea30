# Files that end in .h or .cl are kernel source: they are embedded, and compiled at run time.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h *.cl)

list(JOIN kernels "," kernel_list)
add_custom_command(
  OUTPUT embedded_files.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} -DFILES=${kernel_list}
          -DOUTPUT=embedded_files.cpp -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  VERBATIM)

set(fmt_library fmt::fmt)
if(SENNIT_PORTABLE_WHEEL)
  set(fmt_library fmt::fmt-header-only)
endif()
set(sennit_libraries hwy::hwy hwy::hwy_contrib ${fmt_library} ZLIB::ZLIB ${SENNIT_ZIP_LIBRARY} Threads::Threads
                     ${CMAKE_DL_LIBS})
set(sennit_libraries ${sennit_libraries} PARENT_SCOPE)

add_library(sennit_objects OBJECT ${sources} embedded_files.cpp)
unite_by_folder(sennit_objects ${sources})
target_compile_features(sennit_objects PUBLIC cxx_std_20)
target_include_directories(sennit_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(sennit_objects SYSTEM PUBLIC ${SENNIT_XXHASH_INCLUDE} ${SENNIT_OPENCL_INCLUDE}
                                                        ${SENNIT_ZIP_INCLUDE} ${SENNIT_XBYAK_INCLUDE})
target_link_libraries(sennit_objects PUBLIC ${sennit_libraries})
# The conversion rules need IEEE arithmetic, whatever flags the enclosing project has set. Without
# traps to preserve, the compiler can vectorise loops that choose between floats.
target_compile_options(sennit_objects PUBLIC -Wall -Wextra -fno-fast-math -ffp-contract=off
                                             -fno-trapping-math -fno-math-errno)

# A debug build checks every index into a table.
target_compile_definitions(sennit_objects PUBLIC $<$<CONFIG:Debug>:_GLIBCXX_ASSERTIONS>)

# GCC 12 sees overlaps in std::string's own code.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(sennit_objects PUBLIC -Wno-restrict)
endif()

# The same code with its internal headers, for the command, the Python module and the tests.
add_library(sennit_internal STATIC EXCLUDE_FROM_ALL)
target_link_libraries(sennit_internal PUBLIC sennit_objects)
