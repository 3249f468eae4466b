# cmake -DROOT=... -DFILES=a;b -DOUTPUT=... -P embed.cmake
# Writes the definition of embedded_files().

set(entries "")
foreach(path ${FILES})
  file(READ ${path} text)
  cmake_path(RELATIVE_PATH path BASE_DIRECTORY ${ROOT})
  string(APPEND entries "      {\"${path}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"reports/embedded.h\"

std::span<const mpsgate::reports::EmbeddedFile> mpsgate::reports::embedded_files() {
  static const EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
