// A whole source in one file. Its device is the name of a file, and its upkeep hangs for as long as that exists.
#include <unistd.h>

#include "engine/measure/timer_stream.hpp"
#include "engine/sources/source_type.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

class ToySource final : public AlarmSource {
public:
    explicit ToySource(const MeasureOptions& options)
        : info_{.name = "toy",
                .period_ns = options.period_ns.value_or(kMillisecond),
                .stages = {"user"},
                .one_stream_only = true,
                .device = options.device} {}

    const SourceInfo& info() const override { return info_; }
    Value conditions() override { return Value::Object{{"alarm", "clockwork"}}; }
    Value status() override { return Value::Object{{"toy", Value::Object{{"begun", begun_}, {"wound", wound_}}}}; }

    std::unique_ptr<AlarmStream> open_stream(int /*cpu*/) override {
        return std::make_unique<TimerStream<SystemClocks>>(SystemClocks{}, info_.period_ns, std::nullopt);
    }

    Errand upkeep() override {
        if (begun_ > wound_) {
            return {};
        }
        ++begun_;
        return {[this] {
                    while (access(info_.device.c_str(), F_OK) == 0) {
                        usleep(1000);
                    }
                    return Value();
                },
                [this](const Value&) { return Value(++wound_); }};
    }

    std::optional<Errand> answer(const Value& request) override {
        return request["cmd"] == "toy_squeak" ? std::optional(Errand{[] { return Value("squeak"); }}) : std::nullopt;
    }

private:
    SourceInfo info_;
    int begun_ = 0;
    int wound_ = 0;
};

class Toy final : public SourceType {
public:
    Toy()
        : SourceType({.names = {"toy"}, .one_alarm = true, .own_device = true, .requests = {{"toy_squeak", "toy"}}}) {}

    std::string find_device(const MeasureOptions& options) const override { return options.device; }

    void check(const MeasureOptions& options) const override {
        if (options.period_ns > kSecond) {
            throw bad_input("the toy runs down within a second");
        }
    }

    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& /*roots*/) const override {
        return std::make_unique<ToySource>(options);
    }

    std::vector<Diagnosis> diagnose() const override { return {{"source toy", Diagnosis::Level::kOk, "wound up"}}; }
};

}  // namespace

void add_toy(SourceTypes& types) {
    static const Toy type;
    types.push_back(&type);
}

}  // namespace bc635
