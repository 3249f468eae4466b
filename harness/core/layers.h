#pragma once

// Each folder has a namespace, and sees the names of the folders that it may
// include. The build gives this to every file.
namespace mpsgate {

namespace core {}
namespace fixtures {}
namespace oracles {
using namespace core;
}
namespace engine {
using namespace fixtures;
using namespace oracles;
} // namespace engine
namespace suites {
using namespace engine;
}
namespace reports {
using namespace core;
}
namespace runner {
using namespace reports;
}
namespace python {
using namespace suites;
using namespace reports;
} // namespace python

} // namespace mpsgate
