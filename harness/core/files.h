#pragma once

#include <cstddef>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json_fwd.hpp>

// Every function here throws std::runtime_error with one line that names the
// file and the cause.
namespace mpsgate::core {

inline constexpr std::size_t kMiB = std::size_t{1} << 20;
inline constexpr int kMaxNesting = 64;

// An open file descriptor, which child processes do not inherit.
class File {
 public:
  File(std::filesystem::path path, int flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  // Gives 0 at the end of the file.
  std::size_t read(char* buffer, std::size_t size);
  void write(std::string_view bytes);
  void truncate(std::size_t size);
  void sync();
  // Exclusive, until this is destroyed or the process dies.
  bool try_lock();
  void lock();

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

void create_folder(const std::filesystem::path& folder);

std::string read_file(const std::filesystem::path& path, std::size_t limit);

// A reader, or a kill at any moment, sees the old content or the new, whole.
void replace_file(const std::filesystem::path& path, std::string_view content);

// With `only_keys`, the top object's other members take no memory.
nlohmann::json read_json(
    const std::filesystem::path& path,
    const std::vector<std::string>& only_keys = {});

// Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const nlohmann::ordered_json& json, int indent = -1);

std::runtime_error damaged(
    const std::filesystem::path& path,
    std::string_view cause);

} // namespace mpsgate::core
