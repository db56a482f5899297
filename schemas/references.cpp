#include "schemas/references.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/json_limits.h"

namespace tenantry::schemas {
namespace {

class ReferenceWalk {
 public:
  explicit ReferenceWalk(RegistryCalls& calls) : calls_(&calls) {}

  /// Gives how many levels lie below the schema, which has `depth` above it.
  size_t follow(const Json& schema, size_t depth) {
    size_t height = 0;
    const Json references = schema.value("references", Json());
    for (const Json& reference : references) {
      const Key key{subject_version_in(reference), reference.at("name").get<std::string>()};
      if (depth < deepest_reference && !heights_.contains(key)) visit(key, depth);
      height = std::max(height, 1 + (depth < deepest_reference ? heights_.at(key) : 0));
      require(depth + height <= deepest_reference, fmt::format("{} levels", deepest_reference));
    }
    return height;
  }

  std::vector<ReferredSchema> found;

 private:
  using Key = std::pair<SubjectVersion, std::string>;

  static void require(bool holds, const std::string& limit) {
    if (!holds)
      throw Error(Code::invalid_schema, "The schema's references go beyond the limit of " + limit + '.');
  }

  void visit(const Key& key, size_t depth) {
    require(heights_.size() < most_references, fmt::format("{} schemas", most_references));
    size_t& height = heights_[key];
    const std::optional<Json> schema = calls_->try_call("GET", key.first.path(), with_deleted());
    if (!schema) return;
    auto text = schema->at("schema").get<std::string>();
    bytes_ += text.size();
    require(bytes_ <= size_t{16} << 20U, "16 MiB");
    height = follow(*schema, depth + 1);
    found.push_back({key.second, key.first, std::move(text)});
  }

  RegistryCalls* calls_;
  std::map<Key, size_t> heights_;
  size_t bytes_ = 0;
};

using Document = nlohmann::json;

struct Link {
  std::string target;       // less its fragment
  bool is_rebased = false;  // below an `$id` other than the root's
};

void find_links(const Document& node, bool is_root, bool is_rebased, std::set<std::string>& ids,
                std::vector<Link>& links) {
  const auto uri_in = [&](const char* key) {
    const auto found = node.find(key);
    const std::string text = found != node.end() && found->is_string() ? found->get<std::string>() : "";
    return text.substr(0, text.find('#'));
  };
  for (const char* key : {"$id", "id"}) {
    if (uri_in(key).empty()) continue;
    ids.insert(uri_in(key));
    is_rebased = !is_root;
  }
  for (const char* key : {"$ref", "$dynamicRef", "$recursiveRef"}) {
    if (!uri_in(key).empty()) links.push_back({uri_in(key), is_rebased});
  }
  if (!node.is_structured()) return;
  for (const Document& child : node) find_links(child, false, is_rebased, ids, links);
}

}  // namespace

std::vector<ReferredSchema> collect_references(RegistryCalls& calls, const Json& schema) {
  ReferenceWalk walk(calls);
  walk.follow(schema, 0);
  return std::move(walk.found);
}

std::optional<std::string> find_remote_reference(const Json& request) {
  const Json text = request.value("schema", Json());
  if (!text.is_string()) return std::nullopt;
  const auto& schema = text.get_ref<const std::string&>();
  constexpr size_t deepest = 200;
  if (find_json_excess(schema, {.depth = deepest}) != JsonExcess::none)
    throw Error(Code::invalid_schema, fmt::format("The schema is nested deeper than {} levels.", deepest));
  const Document document = Document::parse(schema, nullptr, false, true);
  // A registry's parser may be more lenient than this one.
  if (document.is_discarded()) {
    const size_t start = schema.find_first_not_of(" \t\r\n\xef\xbb\xbf");
    const bool is_json = start != std::string::npos && schema[start] == '{';
    if (is_json || request.value("schemaType", Json()) == "JSON")
      throw Error(Code::invalid_schema, "The schema is not valid JSON.");
    return std::nullopt;
  }
  std::set<std::string> ids;
  std::vector<Link> links;
  find_links(document, true, false, ids, links);
  std::set<std::string> names;
  const Json references = request.value("references", Json());
  for (const Json& reference : references) names.insert(reference.at("name").get<std::string>());
  for (const auto& [target, is_rebased] : links) {
    const bool is_draft =
        target.starts_with("http://json-schema.org/") || target.starts_with("https://json-schema.org/");
    if (!is_draft && !ids.contains(target) && (is_rebased || !names.contains(target))) return target;
  }
  return std::nullopt;
}

}  // namespace tenantry::schemas
