#include "harness/engine/cases/cases.h"

#include "harness/engine/calls/case_id.h"
#include "harness/engine/calls/dtypes.h"
#include "harness/engine/check/check.h"

namespace mpsgate::engine {

Case case_of(Call call, const Target& target) {
  auto dtype = main_dtype(call);
  Case made{
      to_id(call), target.traits.name,
      std::string(dtype ? long_name(*dtype) : "")};
  made.hazard = hazard_of(call);
  made.call = std::make_shared<const Call>(std::move(call));
  made.target = &target;
  made.run = [call = made.call, &target](const Context& context) {
    return check(*call, target, context);
  };
  return made;
}

} // namespace mpsgate::engine
