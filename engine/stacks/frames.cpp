#include "engine/stacks/frames.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace bc635 {
namespace {

/// Back-references and parameter packs multiply, so a short symbol can stand for gigabytes.
bool is_safe_to_demangle(std::string_view symbol) {
    int references = 0;
    int packs = 0;
    for (std::size_t at = 0; at < symbol.size(); ++at) {
        const bool may_refer = symbol[at] == 'S' || symbol[at] == 'T';
        references += may_refer && symbol.substr(at, 4).find('_') != std::string_view::npos ? 1 : 0;
        packs += symbol.substr(at, 2) == "Dp" || symbol.substr(at, 2) == "sp" ? 1 : 0;
    }
    return symbol.size() <= 512 && references <= 24 && packs <= 3;
}

}  // namespace

std::string function_name(std::string_view symbol) {
    for (const char* suffix : {".cold", ".constprop.", ".isra.", ".llvm.", ".lto_priv.", ".part."}) {
        symbol = symbol.substr(0, symbol.find(suffix, 1));
    }
    std::string name(symbol);
    if (symbol.starts_with("_Z") && is_safe_to_demangle(symbol)) {
        const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                           std::free);
        name = plain ? plain.get() : name;
    }
    return name;
}

}  // namespace bc635
