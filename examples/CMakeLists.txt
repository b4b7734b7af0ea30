add_executable(image_batch image_batch.cpp)
add_executable(sparse_product sparse_product.cpp)
set(examples image_batch sparse_product)

find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_executable(own_opencl_buffer own_opencl_buffer.cpp)
  target_link_libraries(own_opencl_buffer PRIVATE OpenCL::OpenCL)
  list(APPEND examples own_opencl_buffer)
endif()

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  add_executable(own_cuda_stream own_cuda_stream.cpp)
  target_link_libraries(own_cuda_stream PRIVATE CUDA::cudart_static)
  list(APPEND examples own_cuda_stream)
endif()

# Each checks its own result, and exits with 77 if it finds no device.
foreach(example IN LISTS examples)
  target_link_libraries(${example} PRIVATE sennit::sennit)
  add_test(NAME ${example} COMMAND ${example} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${example} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
