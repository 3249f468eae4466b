#include "harness/engine/seeds/seeds.h"

#include <ATen/EmptyTensor.h>
#include <fmt/format.h>

#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <unordered_map>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/core/files.h"
#include "harness/core/text.h"
#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"

// A file is a checksum, and then length-prefixed fields: the number of data
// sets, a label, a dtype and the bytes for each, and the case ids.
namespace mpsgate::engine {
namespace {

constexpr std::size_t kLargestFile = 1024 * kMiB;

using DataSets = std::unordered_map<std::string, at::Tensor>;

void put_number(std::string& bytes, std::uint64_t number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void put_field(std::string& bytes, std::string_view field) {
  put_number(bytes, field.size());
  bytes += field;
}

void require_whole(bool holds) {
  if (!holds) {
    throw std::runtime_error(
        fmt::format(
            "the seed cache is damaged; delete {} to record it again",
            MPSGATE_SEEDS));
  }
}

std::string_view take_bytes(std::string_view& rest, std::uint64_t count) {
  require_whole(count <= rest.size());
  auto taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

std::uint64_t take_number(std::string_view& rest) {
  std::uint64_t number = 0;
  std::memcpy(&number, take_bytes(rest, sizeof number).data(), sizeof number);
  return number;
}

std::string_view take_field(std::string_view& rest) {
  return take_bytes(rest, take_number(rest));
}

// Leaves `rest` at the first id.
DataSets take_data_sets(std::string_view& rest) {
  auto checksum = take_number(rest);
  require_whole(checksum == XXH3_64bits(rest.data(), rest.size()));
  DataSets sets;
  for (auto left = take_number(rest); left > 0; --left) {
    auto label = take_field(rest);
    auto dtype = dtype_named(take_field(rest));
    auto bytes = take_field(rest);
    require_whole(dtype && bytes.size() % c10::elementSize(*dtype) == 0);
    at::Tensor data = at::detail::empty_cpu(
        {static_cast<std::int64_t>(bytes.size() / c10::elementSize(*dtype))},
        *dtype);
    std::ranges::copy(bytes, static_cast<char*>(data.data_ptr()));
    sets.emplace(label, std::move(data));
  }
  return sets;
}

at::Tensor look_up(const DataSets& sets, const std::string& label) {
  auto found = sets.find(label);
  return found == sets.end() ? at::Tensor() : found->second;
}

std::filesystem::path file_of(
    const std::filesystem::path& folder,
    const std::string& op) {
  return folder / (op + ".seeds");
}

std::string bytes_of(const std::string& op) {
  require_whole(std::filesystem::exists(file_of(MPSGATE_SEEDS, op)));
  return read_file(file_of(MPSGATE_SEEDS, op), kLargestFile);
}

bool is_recorded(const std::string& op) {
  return std::ranges::binary_search(seed_index().ops, op);
}

} // namespace

void write_seeds(
    const std::filesystem::path& folder,
    const std::string& op,
    const std::vector<Call>& calls) {
  std::string sets;
  std::string ids;
  std::uint64_t count = 0;
  for (const Call& call : calls) {
    put_field(ids, to_id(call));
    for (const Operand* operand : operands_of(call)) {
      if (const auto& [pattern, low, high, data, label] = operand->values;
          !label.empty()) {
        put_field(sets, label);
        put_field(sets, short_name(data.scalar_type()));
        put_field(
            sets,
            {static_cast<const char*>(data.const_data_ptr()), data.nbytes()});
        ++count;
      }
    }
  }
  std::string body;
  put_number(body, count);
  body += sets + ids;
  std::string file;
  put_number(file, XXH3_64bits(body.data(), body.size()));
  replace_file(file_of(folder, op), file + body);
}

std::vector<Call> decode_seeds(std::string_view bytes) {
  auto sets = take_data_sets(bytes);
  RecordedData recorded = [&](const std::string&, const std::string& label) {
    return look_up(sets, label);
  };
  std::vector<Call> calls;
  while (!bytes.empty()) {
    calls.push_back(parse_id(take_field(bytes), recorded));
  }
  return calls;
}

std::vector<Call> read_seeds(const std::string& op) {
  return is_recorded(op) ? decode_seeds(bytes_of(op)) : std::vector<Call>();
}

Call parse_id(std::string_view id) {
  return parse_id(id, [](const std::string& op, const std::string& label) {
    // Shrinking parses many ids of one op in a row.
    thread_local std::pair<std::string, DataSets> last;
    auto name = op_base_name(op);
    if (last.first != name && is_recorded(name)) {
      auto bytes = bytes_of(name);
      std::string_view rest = bytes;
      last = {name, take_data_sets(rest)};
    }
    return look_up(last.second, label);
  });
}

const SeedIndex& seed_index() {
  static const SeedIndex index = [] {
    auto path = std::filesystem::path(MPSGATE_SEEDS) / "index.json";
    if (!std::filesystem::exists(path)) {
      throw std::runtime_error(
          fmt::format(
              "there are no seed calls in {}; build the target 'seeds'",
              MPSGATE_SEEDS));
    }
    try {
      auto json = read_json(path);
      return SeedIndex{
          json.at("ops"), json.at("mps_overloads"), json.at("sparse_overloads"),
          json.at("in_backward")};
    } catch (const nlohmann::json::exception&) {
      require_whole(false);
      throw;
    }
  }();
  return index;
}

} // namespace mpsgate::engine
