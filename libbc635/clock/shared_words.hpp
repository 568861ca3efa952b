#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace bc635 {

/// A value in shared memory, as words. A reader that sees any new word also sees what the writer stored before it.
template <typename T>
class SharedWords {
public:
    void store(const T& value) noexcept {
        Words words;
        std::memcpy(words.data(), &value, sizeof value);
        for (std::size_t i = 0; i < words.size(); ++i) {
            words_[i].store(words[i], std::memory_order_release);
        }
    }

    T load() const noexcept {
        Words words;
        for (std::size_t i = 0; i < words.size(); ++i) {
            words[i] = word(i);
        }
        return std::bit_cast<T>(words);
    }

protected:
    std::uint64_t word(std::size_t index) const noexcept { return words_[index].load(std::memory_order_acquire); }

private:
    using Words = std::array<std::uint64_t, sizeof(T) / 8>;

    std::array<std::atomic<std::uint64_t>, sizeof(T) / 8> words_;
};

}  // namespace bc635
