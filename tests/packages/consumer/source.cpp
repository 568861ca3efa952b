// Prints the source of the live result of the daemon in the run folder that it is given.
#include <bc635/client.hpp>
#include <bc635/error.hpp>

#include <cstdio>

int main(int argc, char** argv) {
    try {
        std::puts(bc635::Client(argc == 2 ? argv[1] : "").histogram().source.c_str());
        return 0;
    } catch (const bc635::Error& error) {
        return static_cast<int>(error.kind());
    }
}
