file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")

# The Python package runs the same code from its module.
add_library(sennit_cli STATIC EXCLUDE_FROM_ALL ${sources})
unite_by_folder(sennit_cli ${sources})
target_include_directories(sennit_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(sennit_cli PUBLIC sennit_internal PRIVATE CLI11::CLI11)
target_compile_options(sennit_cli PRIVATE $<$<CONFIG:Release>:-O1>)

if(SENNIT_BUILD_COMMAND)
  add_executable(sennit_command main.cpp)
  target_link_libraries(sennit_command PRIVATE sennit_cli)
  set_target_properties(sennit_command PROPERTIES OUTPUT_NAME sennit
                                                  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()
