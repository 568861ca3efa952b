#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

Value random_value(std::mt19937_64& random, int depth) {
    Value value;
    switch (random() % (depth == 0 ? 4 : 6)) {
        case 0:
            return random() % 2 == 0 ? Value() : Value(random() % 2 == 0);
        case 1:
            return static_cast<std::int64_t>(random());
        case 2:
            return std::ldexp(static_cast<double>(random()), static_cast<int>(random() % 400) - 200);
        case 3:
            return std::string(1, static_cast<char>(random() % 128)) + "µ\u0085\U0001f552";
        case 4:
            while (random() % 4 != 0) {
                value.push(random_value(random, depth - 1));
            }
            return value;
        default:
            while (random() % 4 != 0) {
                value.set(std::to_string(random() % 9), random_value(random, depth - 1));
            }
            return value;
    }
}

}  // namespace

TEST(Json, ReadsBackWhatItWrites) {
    std::mt19937_64 random(5);
    for (int round = 0; round < 500; ++round) {
        const Value value = random_value(random, 3);
        ASSERT_TRUE(parse_json(to_json(value)) == value && parse_json(to_indented_json(value)) == value)
            << to_json(value);
    }
}

TEST(Json, WritesOnlyValidTextWithoutControlCodes) {
    EXPECT_EQ(to_json("\x1b[2J\"\\\xff\u009b"), "\"\\u001b[2J\\\"\\\\\ufffd\\u009b\"");
    EXPECT_EQ(to_json(Value::Array{std::nan(""), 6400.0, 6400}), "[null,6400.0,6400]");
}

TEST(Json, RefusesWhatIsBrokenAmbiguousOrTooDeep) {
    EXPECT_TRUE(refuses([] { parse_json("{\n\"a\": 1,\n}"); }, "line 3"));
    EXPECT_TRUE(refuses([] { parse_json("{} {}"); }, "invalid JSON"));
    EXPECT_TRUE(refuses([] { parse_json("[1e999]"); }, "invalid JSON"));
    EXPECT_TRUE(refuses([] { parse_json(R"({"a": 1, "a": 2})"); }, "'a' appears twice"));
    EXPECT_TRUE(refuses([] { parse_json(std::string(100'000, '[')); }, "more than 32 deep"));
    EXPECT_TRUE(parse_json(std::string(32, '[') + std::string(32, ']')).is_array());
}

TEST(Json, TakesAWholeNumberInAnyForm) {
    EXPECT_EQ(parse_json("1e9").as_integer(), 1'000'000'000);
    EXPECT_EQ(parse_json("9007199254740993").as_integer(), 9'007'199'254'740'993);
    EXPECT_TRUE(refuses([] { parse_json("1.5").as_integer(); }, "expected a whole number"));
}

}  // namespace bc635::samples
