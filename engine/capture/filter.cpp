#include "engine/capture/filter.hpp"

#include <linux/if_packet.h>
#include <net/if_arp.h>
#include <pcap/pcap.h>
#include <sys/socket.h>

#include <memory>
#include <optional>

#include "engine/capture/options.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Throws Error.
std::shared_ptr<bpf_program> compiled(pcap_t* handle, const std::string& expression) {
    constexpr std::size_t kLongestFilter = 16 * kKibibyte;
    if (expression.size() > kLongestFilter) {
        throw bad_input("a filter may have {} bytes, and this one has {}", kLongestFilter, expression.size());
    }
    const auto program = std::make_shared<bpf_program>();
    if (pcap_compile(handle, program.get(), expression.c_str(), 1, PCAP_NETMASK_UNKNOWN) != 0) {
        throw bad_input("bad filter {}: {}; see 'man pcap-filter'", quote(expression), pcap_geterr(handle));
    }
    return {program.get(), [program](bpf_program* code) { pcap_freecode(code); }};
}

/// libpcap adapts a program to the socket's kind of link as it attaches it, so it is read back from there.
KernelFilter attached_filter(int socket) {
    KernelFilter filter(BPF_MAXINSNS);
    socklen_t instructions = filter.size();
    filter.resize(getsockopt(socket, SOL_SOCKET, SO_GET_FILTER, filter.data(), &instructions) == 0 ? instructions : 0);
    return filter;
}

/// A packet on loopback or a CAN bus passes the socket twice, and the outgoing copy is left out.
KernelFilter without_loopback_copies(const KernelFilter& filter) {
    constexpr auto kFacts = static_cast<std::uint32_t>(SKF_AD_OFF);
    KernelFilter whole{
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, kFacts + SKF_AD_PKTTYPE}, {BPF_JMP | BPF_JEQ | BPF_K, 0, 4, PACKET_OUTGOING},
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, kFacts + SKF_AD_HATYPE},  {BPF_JMP | BPF_JEQ | BPF_K, 1, 0, ARPHRD_CAN},
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, ARPHRD_LOOPBACK},        {BPF_RET | BPF_K, 0, 0, 0}};
    std::copy(filter.begin(), filter.end(), std::back_inserter(whole));
    return whole;
}

}  // namespace

void check_filter(const std::string& expression) {
    std::optional<Error> first_error;
    for (const int link : {DLT_EN10MB, DLT_LINUX_SLL2, DLT_IEEE802_11_RADIO}) {
        const std::unique_ptr<pcap_t, void (*)(pcap_t*)> handle(pcap_open_dead(link, kLargestSnapLength), pcap_close);
        try {
            compiled(handle.get(), expression);
            return;
        } catch (const Error& error) {
            first_error = first_error.value_or(error);
        }
    }
    throw Error(*first_error);
}

void set_filter_of(pcap* handle, const std::string& expression) {
    if (pcap_setfilter(handle, compiled(handle, expression).get()) != 0) {
        throw environment_error("cannot set the filter: {}", pcap_geterr(handle));
    }
}

KernelFilter compile_filter(pcap* handle, const std::string& expression) {
    set_filter_of(handle, expression);
    const KernelFilter filter = attached_filter(pcap_fileno(handle));
    if (filter.empty() || !attach_filter(pcap_fileno(handle), without_loopback_copies(filter))) {
        throw bad_input("the kernel cannot run the filter {}; simplify it, or raise net.core.optmem_max",
                        quote(expression));
    }
    return without_loopback_copies(filter);
}

bool attach_filter(int socket, KernelFilter filter) {
    const sock_fprog program{static_cast<unsigned short>(filter.size()), filter.data()};
    return setsockopt(socket, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0;
}

}  // namespace bc635
