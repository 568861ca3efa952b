#pragma once

#include <linux/filter.h>

#include <string>
#include <vector>

struct pcap;

namespace bc635 {

using KernelFilter = std::vector<sock_filter>;

inline constexpr sock_filter kRefusePacket{BPF_RET | BPF_K, 0, 0, 0};

/// Throws Error unless the expression is valid on some kind of link. It needs no interface and no privilege.
void check_filter(const std::string& expression);

/// Throws Error.
void set_filter_of(pcap* handle, const std::string& expression);

/// The program that the kernel must run for this expression, on a socket like the handle's. Throws Error.
KernelFilter compile_filter(pcap* handle, const std::string& expression);

/// False, with errno set, if the kernel refuses it.
bool attach_filter(int socket, KernelFilter filter);

}  // namespace bc635
