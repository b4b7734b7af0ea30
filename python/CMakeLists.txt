execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
# Optimised for size, as nanobind would have it, importing an array takes much longer.
# In a domain of its own, the module shares no function types with other packages.
# It keeps to the stable ABI only if scripts/wheels asks for that.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP NB_DOMAIN sennit ${sources})
target_compile_options(_core PRIVATE $<$<CONFIG:Release>:-O2>)
unite_by_folder(_core ${sources})
target_link_libraries(_core PRIVATE sennit_cli)
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL)

# The build folder holds a whole package, so tests need only PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sennit)
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sennit sennit/*.py sennit/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sennit/${module} ${package}/${module} SYMBOLIC)
endforeach()

nanobind_add_stub(sennit_python MODULE sennit._core OUTPUT ${package}/_core.pyi
                  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR} DEPENDS _core INCLUDE_PRIVATE)

if(SKBUILD)
  install(TARGETS _core DESTINATION sennit)
  install(FILES ${package}/_core.pyi DESTINATION sennit)
endif()

if(SENNIT_PORTABLE_WHEEL)
  # libgcc stays shared. glibc unwinds its own frames with the system's, so with a second copy, an
  # exception that passes through `std::call_once` would abort the process.
  target_link_options(_core PRIVATE -static-libstdc++)
elseif(SKBUILD)
  # A wheel carries the libraries that few systems have. For a portable one, auditwheel adds them.
  foreach(library hwy::hwy hwy::hwy_contrib fmt::fmt)
    get_target_property(kind ${library} TYPE)
    if(kind STREQUAL SHARED_LIBRARY)
      install(FILES $<TARGET_FILE:${library}> DESTINATION sennit
              RENAME $<TARGET_SONAME_FILE_NAME:${library}>)
    endif()
  endforeach()
  file(REAL_PATH ${SENNIT_ZIP_LIBRARY} zip_file)
  cmake_path(GET zip_file FILENAME zip_name)
  if(zip_name MATCHES "^libzip\\.so\\.[0-9]+")
    install(FILES ${zip_file} DESTINATION sennit RENAME ${CMAKE_MATCH_0})
  endif()
endif()
