// acme's client before a registry on which beta has schemas too.
#pragma once

#include <gmock/gmock.h>

#include "tests/unit/schemas/fake_registry.h"
#include "tests/unit/tenancy/sample_policy.h"

namespace tenantry::schemas {

class SampleDoor : public testing::Test, protected SamplePolicy {
 protected:
  SampleDoor() { space("beta/prod"); }

  HttpReply reply(const std::string& method, const std::string& target, const Json& body = {}) {
    return ask(registry, sources, principal(), method, target, body.is_null() ? "" : text_of(body)).reply;
  }
  /// The reply's body, with single quotes for double ones; or just its error_code.
  std::string call(const std::string& method, const std::string& target, const Json& body = {}) {
    HttpReply made = reply(method, target, body);
    if (made.status != Status::ok) return Json::parse(made.body).at("error_code").dump();
    std::ranges::replace(made.body, '"', '\'');
    return made.body;
  }
  std::string get(const std::string& target) { return call("GET", target); }
  std::string post(const std::string& subject, const std::string& text, const Json& references = {}) {
    return call("POST", "/subjects" + encode_path({subject}) + "/versions",
                {{"schema", text}, {"references", references}});
  }

  FakeRegistry registry;
  SourceCache sources;
};

}  // namespace tenantry::schemas
