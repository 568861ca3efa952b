#pragma once

#include "engine/doctor/findings.hpp"

namespace bc635 {

/// Lockdown, and each card's sources, interrupt line and IOMMU group. It watches each line for a second.
std::vector<Diagnosis> examine_cards(const SystemRoots& roots = {});

}  // namespace bc635
