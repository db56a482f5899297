// A fixture that writes policy files into a directory of its own and loads them.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "config/load.h"

namespace tenantry {

// Each can be continued with more of its own keys.
inline const std::string cluster = "[cluster.main]\nbootstrap = [\"kafka:9092\"]\n";
inline const std::string listener = "[[listener]]\nbind = \"127.0.0.1:9092\"\n";
inline const std::string client = "[[client]]\nname = \"app\"\nvertical = \"prod\"\ntenant = \"acme\"\n";

class PolicyFiles : public testing::Test {
 protected:
  PolicyFiles() {
    std::string name = std::filesystem::temp_directory_path() / "tenantry-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a temporary directory");
    directory = name;
  }
  ~PolicyFiles() override { std::filesystem::remove_all(directory); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((directory / name).parent_path());
    std::ofstream(directory / name, std::ios::binary) << text;
  }

  /// Loads exactly this text. Messages come back without the directory.
  LoadResult load_exactly(const std::string& text) const {
    write("policy.toml", text);
    LoadResult result = load_config(directory / "policy.toml");
    const std::string prefix = directory.string() + '/';
    for (auto* messages : {&result.faults, &result.warnings}) {
      for (std::string& message : *messages) {
        while (message.find(prefix) != std::string::npos) message.erase(message.find(prefix), prefix.size());
      }
    }
    EXPECT_EQ(result.config != nullptr, result.faults.empty());
    return result;
  }

  /// Loads the text, followed by whichever of the three needed tables it lacks.
  LoadResult load(std::string text) const {
    text += '\n';
    if (text.find("[cluster.") == std::string::npos) text += cluster;
    if (text.find("[[listener]]") == std::string::npos) text += listener;
    if (text.find("[[client]]") == std::string::npos) text += client;
    return load_exactly(text);
  }

  Config config_of(const std::string& text) const {
    const LoadResult result = load(text);
    if (!result.config) throw std::runtime_error("the policy was refused: " + result.faults.front());
    return *result.config;
  }

  struct Case {
    std::string text;
    std::string fault;  // part of the one fault that the text must give
  };

  void expect_faults(const std::vector<Case>& cases) const {
    for (const auto& [text, fault] : cases) {
      EXPECT_THAT(load(text).faults, testing::ElementsAre(testing::HasSubstr(fault))) << text;
    }
  }

  std::filesystem::path directory;
};

}  // namespace tenantry
