// The form of the table in table.cpp: what each route needs, and where its requests and replies hold names.
#pragma once

#include <span>
#include <string_view>

#include "base/json.h"
#include "tenancy/access/operations.h"

namespace tenantry::schemas {

class Call;

enum class Role : uint8_t {
  plain,       // holds no subject
  subject,     // a subject's name
  references,  // a list of `name`, `subject` and `version`
  prose,       // text, or a list of texts, that may quote the request's subjects
  level,       // a compatibility level
  chosen_id,   // refused, since ids are shared
};

struct Field {
  std::string_view name;
  Role role = Role::plain;
};

struct Parameter {
  enum class Use : uint8_t {
    flag,     // passed on as true or false
    text,     // passed on
    handled,  // by the proxy alone, or ignored
  };

  std::string_view name;
  Use use;
};

struct Route {
  std::string_view method;
  /// `S` stands for a subject, `V` for a version, and `*` for any other part.
  std::string_view path;
  /// On the subject, or with none on the home as a whole. `Operation::any` is reading.
  Operation needs;
  Json (*handler)(Call&);
  std::string_view parameters{};  // with a space after each; other known ones are dropped
  std::span<const Field> request{};
  std::span<const Field> reply{};   // of an object, or of each in a list; other fields are dropped
  bool follows_references = false;  // a version that a readable one refers to will do

  bool changes() const { return needs != Operation::any; }
};

std::span<const Route> all_routes();
std::span<const Parameter> all_parameters();

}  // namespace tenantry::schemas
