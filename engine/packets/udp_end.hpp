// What the listener and the sender share.
#pragma once

#include <sys/socket.h>

#include "engine/capture/tap.hpp"
#include "engine/packets/packets.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {

/// Throws Error.
inline int cpu_for_packets(const ProbeOptions& options) {
    if (options.measure.cpus.size() > 1) {
        throw bad_input("--cpus: one thread serves the socket, so name one CPU, not {}",
                        format_cpu_list(options.measure.cpus));
    }
    return cpus_to_take_in_turn(options).front();
}

/// Does nothing without an interface. Throws Error.
inline void confine_socket(const Fd& socket, const std::string& interface) {
    if (interface.empty()) {
        return;
    }
    require_interface(interface);
    if (setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, interface.c_str(), interface.size()) != 0) {
        throw environment_error("cannot keep to the interface {}: {}", quote(interface), errno_text());
    }
}

}  // namespace bc635
