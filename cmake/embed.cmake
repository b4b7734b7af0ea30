# Writes OUTPUT, a C++ file that holds the text of the FILES under ROOT.
set(entries "")
string(REPLACE "," ";" FILES "${FILES}")
foreach(file IN LISTS FILES)
  file(READ "${ROOT}/${file}" text)
  string(APPEND entries "  if (path == \"${file}\") return R\"embedded(${text})embedded\";\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"core/fail.hpp\"
#include \"gpu/source.hpp\"

std::string_view sennit::gpu::embedded_file(std::string_view path) {
${entries}  fail<Error>(\"the kernel file {} is not embedded\", path);
}
")
