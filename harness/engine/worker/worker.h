#pragma once

namespace mpsgate::engine {

// Serves the supervisor that started this process, with the suites that are
// registered by now, and ends the process when the supervisor is done with it.
[[noreturn]] void worker_main();

} // namespace mpsgate::engine
