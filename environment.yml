# The compiler, libraries and linters. ./gate creates this environment by itself.
# The torch under test lives apart from it, so that one toolchain serves every
# release.
name: mpsgate-tools
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip>=25.1
  - cmake>=3.25
  - ninja

  # On macOS, Apple's own compiler is used, since that is what built the wheel.
  - sel(linux): clangxx=22
  - sel(linux): lld=22
  # Old headers, so that our module loads into a Python that already holds an
  # old system libstdc++.
  - sel(linux): libstdcxx-devel_linux-64=12
  - sel(linux): libgcc-devel_linux-64=12
  - sel(linux): sysroot_linux-64=2.28
  - sel(linux): libboost-devel
  - sel(linux): libdispatch

  - cereal
  - cli11
  - fmt
  - inja
  - libboost-headers
  - nlohmann_json
  - pugixml
  - pybind11
  - simdjson
  - tomlplusplus
  - xxhash

  - actionlint
  - clang-tools=22
  - gmock
  - gtest
  - ruff=0.16
  - shellcheck
