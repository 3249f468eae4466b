#include "harness/engine/worker/worker.h"

int main() {
  mpsgate::engine::worker_main();
}
