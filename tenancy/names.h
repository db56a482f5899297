// A client's name for a topic, group or transactional id, and the cluster's name for it. Taking one for the
// other would cross tenants, so they are types that convert neither to each other nor implicitly from text.
#pragma once

#include <compare>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace tenantry {

/// `Text` is `std::string` or `std::string_view`, and the name owns or borrows as that does.
template <typename Side, typename Text>
class BasicName {
 public:
  BasicName() = default;
  template <typename From>
    requires std::constructible_from<Text, From>
  explicit BasicName(From&& text)  // NOLINT(bugprone-forwarding-reference-overload)
      : text_(std::forward<From>(text)) {}
  /// As with strings, borrowing is implicit and copying is not.
  template <typename OtherText>
  explicit(std::is_same_v<Text, std::string>) BasicName(const BasicName<Side, OtherText>& name)
      : text_(name.text()) {}

  /// For the wire, the log and indexes.
  const Text& text() const { return text_; }
  bool empty() const { return text_.empty(); }
  size_t size() const { return text_.size(); }

  bool operator==(std::string_view other) const { return text_ == other; }

 private:
  Text text_;
};

template <typename Side, typename Left, typename Right>
bool operator==(const BasicName<Side, Left>& left, const BasicName<Side, Right>& right) {
  return std::string_view(left.text()) == std::string_view(right.text());
}

template <typename Side, typename Left, typename Right>
std::strong_ordering operator<=>(const BasicName<Side, Left>& left, const BasicName<Side, Right>& right) {
  return std::string_view(left.text()) <=> std::string_view(right.text());
}

struct ClientSide;
struct ClusterSide;

/// As a client writes it: `orders`, `beta.eu.rates`, `beta/eu/rates` or an alias.
using ClientName = BasicName<ClientSide, std::string>;
using ClientNameView = BasicName<ClientSide, std::string_view>;
/// As Kafka stores it: `acme.prod.orders`.
using ClusterName = BasicName<ClusterSide, std::string>;
using ClusterNameView = BasicName<ClusterSide, std::string_view>;

template <typename One, typename Other>
inline constexpr bool never_mix =
    !std::is_constructible_v<One, Other> && !std::is_constructible_v<Other, One> &&
    !std::is_assignable_v<One&, Other> && !std::is_assignable_v<Other&, One> &&
    !requires(One one, Other other) { one == other; };
static_assert(never_mix<ClientName, ClusterName> && never_mix<ClientName, ClusterNameView>);
static_assert(never_mix<ClientNameView, ClusterName> && never_mix<ClientNameView, ClusterNameView>);

template <typename Name>
inline constexpr bool is_apart_from_text =
    !std::is_convertible_v<std::string, Name> && !std::is_convertible_v<std::string_view, Name> &&
    !std::is_convertible_v<const char*, Name> && !std::is_constructible_v<std::string_view, Name>;
static_assert(is_apart_from_text<ClientName> && is_apart_from_text<ClientNameView>);
static_assert(is_apart_from_text<ClusterName> && is_apart_from_text<ClusterNameView>);
static_assert(std::is_trivially_copyable_v<ClusterNameView> && sizeof(ClusterName) == sizeof(std::string));

}  // namespace tenantry
