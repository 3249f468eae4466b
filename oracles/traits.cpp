#include "oracles/traits.h"

#include "oracles/names.h"

namespace mpsgate::oracles {
namespace {

// Aliases and older ops, which torch has not tagged.
bool is_untagged_pointwise(std::string_view name) {
  return name.starts_with("__") || name.starts_with("arc") ||
      (name.starts_with("special_") &&
       !has_any_of(name, {"softmax", "logsumexp"})) ||
      is_one_of(
             name, {"absolute",    "complex",      "divide",      "elu",
                    "fix",         "floor_divide", "gelu",        "hardshrink",
                    "hardsigmoid", "hardswish",    "hardtanh",    "isclose",
                    "isreal",      "leaky_relu",   "log_sigmoid", "mish",
                    "multiply",    "negative",     "polar",       "softplus",
                    "softshrink",  "subtract",     "threshold"});
}

bool is_solver(std::string_view name) {
  if (has_any_of(
          name,
          {"vector_norm", "cross", "vecdot", "vander", "multi_dot", "diagonal",
           "matmul", "lu_unpack"})) {
    return false;
  }
  return has_any_of(
             name, {"linalg_", "cholesky", "inverse", "_solve", "logdet"}) ||
      is_one_of(
             name,
             {"_lu_with_info", "det", "geqrf", "matrix_exp", "matrix_power",
              "nuclear_norm", "orgqr", "ormqr", "qr", "svd"});
}

} // namespace

Traits traits_of(const std::string& name, bool pointwise, bool random) {
  Traits traits{name, pointwise || is_untagged_pointwise(name), random};
  bool backward = has_any_of(name, {"_backward"});
  // These have a leading underscore, and are what the Python API calls.
  bool exposed = name.starts_with("__") ||
      (!backward && name.starts_with("_upsample")) ||
      is_one_of(name,
                {"_to_copy", "_weight_norm", "_unique2", "_lu_with_info"});
  traits.internal = !exposed &&
      (backward || name.starts_with('_') || name.starts_with("native_") ||
       name.ends_with("_forward"));
  traits.returns_workspace = traits.internal && !backward &&
      !has_any_of(name,
                  {"_unique", "_foreach", "_histogramdd", "_linalg_svd",
                   "_linalg_eigh"});
  traits.returns_workspace |= name == "embedding_bag";
  traits.returns_uninitialised =
      has_any_of(name, {"empty"}) || name.starts_with("resize");
  traits.reads_layout = has_any_of(name, {"as_strided", "_reshape_alias"}) ||
      is_one_of(name, {"set", "is_set_to"});
  traits.solver = is_solver(name);
  traits.transform = has_any_of(name, {"fft_", "stft"}) &&
      !name.ends_with("shift") && !name.ends_with("freq");
  traits.bitwise = is_one_of(
      name, {"nextafter", "frexp", "view", "view_copy", "hash_tensor"});
  traits.kernel_depends_on_layout = name.ends_with("attention");
  return traits;
}

} // namespace mpsgate::oracles
