// What most of the source takes from libraries. The sanitizer builds compile it once, with the templates that
// `use_templates` calls for, instead of once for each group of files.
#pragma once

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <random>
#include <ranges>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <variant>
#include <vector>

namespace precompiled {

template <typename Json>
void use_json(Json json, const std::string& text) {
  json = {Json::parse(text), Json::parse(std::string_view(text), nullptr, false), json.dump(),
          Json::object()};
  json[text] = {{"a", 1}, {"b", int64_t{1}}, {"c", uint64_t{1}}, {"d", 1.0}, {"e", std::vector{text}}};
  json["a"] = {json.template get<std::string>(), json.template get<int64_t>(), json.template get<bool>()};
  json.push_back({json.contains(text), json.at(text) == *json.find(text), json.value(text, text)});
  json.erase(text);
  for (const auto& [key, value] : json.items()) json.update(value);
}

template <typename Container>
void use_container(Container one, const Container& other) {
  one = other;
  one.insert(one.begin(), *other.begin());
  one.erase(one.begin());
}

inline void use_templates(const std::string& text, std::string_view view) {
  use_json(nlohmann::json(), text);
  use_json(nlohmann::ordered_json(), text);
  use_container<std::vector<std::string>>({}, {text});
  use_container<std::map<std::string, std::string>>({}, {});
  use_container<std::map<std::string, std::string, std::less<>>>({}, {});
  use_container<std::set<std::string>>({}, {text});
  use_container<std::set<std::string, std::less<>>>({}, {text});
  spdlog::warn("{} {}", fmt::format("{} {} {} {} {}", 1, int64_t{1}, size_t{1}, 1.0, "text"), view);
}

}  // namespace precompiled
