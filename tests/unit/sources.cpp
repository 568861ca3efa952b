#include "engine/sources/registry.hpp"

namespace {

/// What a program's `main` does.
const bool kRegistered = (bc635::register_sources(bc635::list_sources()), true);

}  // namespace
