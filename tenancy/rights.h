// What a client may do to a topic.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace tenantry {

enum class Action : uint8_t { produce = 1, consume = 2, manage = 4 };

inline constexpr std::array all_actions{Action::produce, Action::consume, Action::manage};

constexpr std::string_view name_of(Action action) {
  switch (action) {
    case Action::produce: return "produce";
    case Action::consume: return "consume";
    case Action::manage: return "manage";
  }
  return {};
}

class Rights {
 public:
  constexpr Rights() = default;
  constexpr Rights(std::initializer_list<Action> actions) {
    for (const Action action : actions) bits_ |= static_cast<uint8_t>(action);
  }
  static constexpr Rights all() { return {Action::produce, Action::consume, Action::manage}; }

  constexpr bool has(Action action) const { return (bits_ & static_cast<uint8_t>(action)) != 0; }
  constexpr bool any() const { return bits_ != 0; }
  constexpr bool covers(Rights other) const { return (bits_ & other.bits_) == other.bits_; }
  constexpr Rights& operator|=(Rights other) {
    bits_ |= other.bits_;
    return *this;
  }
  constexpr bool operator==(const Rights&) const = default;

 private:
  uint8_t bits_ = 0;
};

}  // namespace tenantry
