#include <gtest/gtest.h>
#include <wordexp.h>

#include "cli/commands/program.hpp"
#include "cli/cyclictest/flags.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::cli {
namespace {

std::vector<std::string> shell_words(const std::string& line) {
    wordexp_t expanded{};
    if (wordexp(line.c_str(), &expanded, WRDE_NOCMD) != 0) {
        throw bad_input("it is not one plain command");
    }
    std::vector<std::string> all(expanded.we_wordv, expanded.we_wordv + expanded.we_wordc);
    wordfree(&expanded);
    return all;
}

/// Applies every flag and value, and runs nothing.
void parse_example(const std::string& line) {
    Context context;
    const std::vector<std::string> all = shell_words(line);
    const Command program = client_program(context);
    const Command* command = parse_command_line(program, {all.begin() + 1, all.end()});
    if (command != nullptr && command->take_words) {
        parse_cyclictest_flags({all.begin() + 2, all.end()});
    }
}

void check_examples_below(const Command& command, const std::string& path) {
    EXPECT_FALSE(command.examples.empty()) << path;
    for (const std::string& example : command.examples) {
        EXPECT_TRUE((example + ' ').starts_with(path + ' ')) << example;
        EXPECT_NO_THROW(parse_example(example)) << example;
    }
    for (const Command& inner : command.subcommands) {
        check_examples_below(inner, fmt::format("{} {}", path, inner.name));
    }
}

TEST(Examples, EveryCommandHasOneThatParses) {
    Context context;
    const Command program = client_program(context);
    ASSERT_FALSE(program.subcommands.empty());
    check_examples_below(program, "bc635ctl");
}

TEST(Examples, AWrongOneIsFound) {
    for (const char* wrong : {"bc635ctl measure --period 5", "bc635ctl probe noise --evict 4M",
                              "bc635ctl report a.json", "bc635ctl cyclictest -p high", "bc635ctl list | wc"}) {
        EXPECT_THROW(parse_example(wrong), Error) << wrong;
    }
}

}  // namespace
}  // namespace bc635::cli
