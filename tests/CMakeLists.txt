file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp)
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/src ../src/*.cl)
list(JOIN kernel_files " " kernel_files)

add_library(sennit_test_support OBJECT ${support})
unite_by_folder(sennit_test_support ${support})
target_include_directories(sennit_test_support PUBLIC .)
target_link_libraries(sennit_test_support PUBLIC sennit_cli GTest::gtest_main GTest::gmock)

add_executable(sennit_tests ${sources})
unite_by_folder(sennit_tests ${sources})
target_link_libraries(sennit_tests PRIVATE sennit_test_support)
target_compile_definitions(sennit_tests PRIVATE SENNIT_KERNEL_FILES="${kernel_files}")
# Optimising assertions costs minutes of build time. The references are what takes time to run.
target_compile_options(sennit_tests PRIVATE -O0)

# Shards, rather than a process for each test, so that compiled kernels are shared.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME suite_${shard} COMMAND sennit_tests --gtest_brief=1)
  set_tests_properties(suite_${shard} PROPERTIES
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
endforeach()

find_program(SENNIT_MPIEXEC mpiexec.mpich)
if(SENNIT_MPIEXEC AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME suite_on_ranks COMMAND ${SENNIT_MPIEXEC} -n 3 $<TARGET_FILE:sennit_tests> --gtest_filter=OnRanks.*)
  # MPI is not built for the sanitizers: it leaks, and its hooks into mmap upset them.
  set_tests_properties(suite_on_ranks PROPERTIES ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0;UCX_MEM_EVENTS=no"
                       FAIL_REGULAR_EXPRESSION SKIPPED TIMEOUT 300)
endif()

# As a driver, since preloading cannot catch the calls of a library that opens the loader itself.
find_library(SENNIT_OCLGRIND oclgrind-rt-icd PATH_SUFFIXES oclgrind)
if(SENNIT_OCLGRIND)
  add_test(NAME oclgrind COMMAND sennit_tests --gtest_filter=*Sample*opencl*)
  # Oclgrind cannot run what LLVM makes of an inlined function's restrict pointers. Build options
  # from outside are no part of the kernel cache's keys, so it gets a cache of its own.
  set(environment OCL_ICD_VENDORS=${SENNIT_OCLGRIND} OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1
                  OCLGRIND_BUILD_OPTIONS=-Drestrict= SENNIT_TEST_DEVICES=
                  SENNIT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/oclgrind-kernels)
  # It only prints what it finds.
  set_tests_properties(oclgrind PROPERTIES COST 100 ENVIRONMENT "${environment}"
                       FAIL_REGULAR_EXPRESSION
                       "data race;Invalid ;divergence;Oclgrind - ;OCLGRIND FATAL;Running 0 tests")
endif()

if(SENNIT_BUILD_PYTHON)
  function(add_pytest name)
    add_test(NAME ${name} COMMAND ${Python_EXECUTABLE} -m pytest -q -p no:cacheprovider ${ARGN}
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES COST 100 ENVIRONMENT
                         "PYTHONPATH=${PROJECT_BINARY_DIR}/python;SENNIT_BUILD_DIR=${PROJECT_BINARY_DIR}")
  endfunction()
  add_pytest(python tests/python)
  add_pytest(installs tests/installs)
endif()

# The first release's examples, which must keep working as they are. Each checks its own result.
find_package(OpenCL QUIET)
find_package(CUDAToolkit QUIET)
function(add_released_example name)
  add_executable(released_${name} released/examples/${name}.cpp)
  target_link_libraries(released_${name} PRIVATE sennit::sennit ${ARGN})
  target_compile_options(released_${name} PRIVATE -O0)
  # They are left out of the list that clang-tidy reads, since they may not change.
  set_target_properties(released_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME released_${name} COMMAND released_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/released/examples)
  set_tests_properties(released_${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()
foreach(name black_scholes image_batch sparse_product)
  add_released_example(${name})
endforeach()
if(OpenCL_FOUND)
  add_released_example(own_opencl_buffer OpenCL::OpenCL)
endif()
if(CUDAToolkit_FOUND)
  add_released_example(own_cuda_stream CUDA::cudart_static)
endif()
