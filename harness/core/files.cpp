#include "harness/core/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace mpsgate::core {

namespace fs = std::filesystem;

File::File(fs::path path, int flags)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write");
  }
}

File::~File() {
  ::close(descriptor_);
}

std::size_t File::read(char* buffer, std::size_t size) {
  while (true) {
    const auto count = ::read(descriptor_, buffer, size);
    if (count >= 0) {
      return count;
    }
    if (errno != EINTR) {
      fail("read");
    }
  }
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EINTR) {
      fail("write");
    }
  }
}

void File::truncate(std::size_t size) {
  if (::ftruncate(descriptor_, static_cast<off_t>(size)) != 0) {
    fail("write");
  }
}

void File::sync() {
  if (::fsync(descriptor_) != 0) {
    fail("write");
  }
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) {
    return true;
  }
  if (errno != EWOULDBLOCK) {
    fail("lock");
  }
  return false;
}

void File::lock() {
  if (::flock(descriptor_, LOCK_EX) != 0) {
    fail("lock");
  }
}

void File::fail(std::string_view action) const {
  const char* cause = std::strerror(errno);
  throw std::runtime_error(
      fmt::format("cannot {} {}: {}", action, path_.string(), cause));
}

void create_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    throw std::runtime_error(
        fmt::format(
            "cannot create the folder {}: {}", folder.string(),
            error.message()));
  }
}

std::string read_file(const fs::path& path, std::size_t limit) {
  const auto refuse_over = [&](std::size_t size) {
    if (size > limit) {
      throw std::runtime_error(
          fmt::format(
              "{}: larger than the limit of {} MiB", path.string(),
              limit / kMiB));
    }
  };
  File file(path, O_RDONLY);
  std::string content;
  if (fs::is_regular_file(path)) {
    refuse_over(fs::file_size(path));
    content.reserve(fs::file_size(path));
  }
  std::array<char, 65536> buffer{};
  while (const auto count = file.read(buffer.data(), buffer.size())) {
    content.append(buffer.data(), count);
    refuse_over(content.size());
  }
  return content;
}

void replace_file(const fs::path& path, std::string_view content) {
  // Renaming onto a link would replace the link, not the file behind it.
  const auto target = fs::is_symlink(path) ? fs::weakly_canonical(path) : path;
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), ::getpid());
  try {
    File file(draft, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(content);
    file.sync();
    if (fs::is_regular_file(target)) {
      fs::permissions(draft, fs::status(target).permissions());
    }
    fs::rename(draft, target);
  } catch (const std::exception&) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

nlohmann::json read_json(
    const fs::path& path,
    const std::vector<std::string>& only_keys) {
  using Event = nlohmann::json::parse_event_t;
  const auto keep = [&](int depth, Event event, const nlohmann::json& parsed) {
    if (depth >= kMaxNesting) {
      throw damaged(path, fmt::format("nested over {} deep", kMaxNesting));
    }
    return depth != 1 || event != Event::key || only_keys.empty() ||
        std::ranges::count(only_keys, parsed.get<std::string>()) > 0;
  };
  try {
    return nlohmann::json::parse(read_file(path, 64 * kMiB), keep);
  } catch (const nlohmann::json::exception& error) {
    throw damaged(path, error.what());
  }
}

std::string dump_json(const nlohmann::ordered_json& json, int indent) {
  return json.dump(
      indent, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
}

std::runtime_error damaged(const fs::path& path, std::string_view cause) {
  // nlohmann starts each message with "[json.exception.parse_error.101] ".
  if (cause.starts_with("[json.")) {
    cause.remove_prefix(cause.find("] ") + 2);
  }
  return std::runtime_error(
      fmt::format("{} is damaged: {:.200}", path.string(), cause));
}

} // namespace mpsgate::core
