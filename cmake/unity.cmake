# Compiles each folder of a target as one unit, which halves the time of a clean build and of
# clang-tidy. File-local names must therefore differ within a folder. Files that Highway compiles
# once for each instruction set stay alone.
function(unite_by_folder target)
  if(NOT SENNIT_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} per_instruction_set REGEX "hwy/foreach_target.h")
    if(NOT per_instruction_set)
      file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
      cmake_path(GET name PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()
