#include "driver/sources/open_source.hpp"

#include "libbc635/measure/host_source.hpp"

namespace bc635 {

std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options) {
    return open_host_source(options);
}

}  // namespace bc635
