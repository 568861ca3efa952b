#pragma once

#include <bc635/value.hpp>

#include "driver/model/options.hpp"

namespace bc635::guest {

/// "rising" or "falling". Throws Error.
model::Edge edge_named(const Value& name);

/// The behaviour with the fields that the object names replaced. Throws Error for an unknown field or a wrong type.
model::Behaviour changed(model::Behaviour behaviour, const Value& fields);

}  // namespace bc635::guest
