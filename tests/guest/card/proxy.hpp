// The far end of QEMU 7.2's x-pci-proxy-dev.
#pragma once

#include "tests/guest/card/device.hpp"

namespace bc635::guest {

/// Serves one message. False if QEMU has closed the socket.
bool serve_proxy(int socket, Device& device);

}  // namespace bc635::guest
