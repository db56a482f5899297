// Nothing crosses between tenants: generated from the tables, for each API, version and field.
#include <gmock/gmock.h>

#include "protocol/consumer_protocol.h"
#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

using Edit = std::function<void(Value& leaf, Value& entry)>;

/// Edits the leaf in place, then in a copy of each array element around it, put before and after the
/// original.
std::vector<Value> placements(const Value& entry, std::span<const Field* const> path, const Edit& edit) {
  const std::string_view name = path.front()->name;
  const bool is_array = path.front()->is_array;
  const Value& original = is_array && !entry[name].items().empty() ? entry[name].items()[0] : entry[name];
  std::vector<Value> results;
  const auto add = [&](Value edited_entry, const Value& edited, bool beside) {
    if (!is_array) {
      edited_entry[name] = edited;
    } else {
      edited_entry[name].edit_items() = {edited};
    }
    results.push_back(edited_entry);
    if (!is_array || !beside || entry[name].items().empty()) return;
    for (const Value::List& elements : {Value::List{edited, original}, Value::List{original, edited}}) {
      edited_entry[name].edit_items() = elements;
      results.push_back(edited_entry);
    }
  };
  if (path.size() == 1) {
    Value copy = entry;
    Value leaf = Value::element_of(*path.front());
    edit(leaf, copy);
    add(copy, leaf, true);
  } else {
    for (const Value& edited : placements(original, path.subspan(1), edit))
      add(entry, edited, results.empty());
  }
  return results;
}

/// The names and ids in a request that belong to another tenant, or that still spell one of its topics.
std::vector<std::string> foreign_names_in(const Value& request) {
  std::vector<std::string> found;
  const RenameTopic note = [&](std::string_view name) {
    const bool own = name.starts_with("acme.prod.") && !name.starts_with("acme.prod.inner_");
    if (!own && (name.find("secret") != std::string_view::npos || name == "__consumer_offsets")) {
      found.emplace_back(name);
    }
    return std::nullopt;
  };
  for_each_leaf(request, [&](const Value& leaf) {
    if (role_of(leaf.field()) == Role::subscription) {
      rename_in_subscription(leaf.text(), note);
    } else if (role_of(leaf.field()) == Role::assignment) {
      rename_in_assignment(leaf.text(), note);
    } else if (holds_text(leaf.field())) {
      note(leaf.text());
    }
  });
  return found;
}

Names all_named(const std::string& name) {
  return {name, name, name, name, "secret-broker", 9092, "/secret-proxy"};
}

struct Attempt {
  std::string name;
  bool refused;  // otherwise it is a name of the client's own, which only looks foreign
};

std::vector<Attempt> attempts_at(const Field& field, Kind kind, bool uses_cluster_names) {
  if (field.type == Type::uuid) return {{foreign_id, true}, {inner_id, true}};
  if (uses_cluster_names) {
    return {{"beta.prod.secret", true}, {"acme.prod.inner_secret", true}, {"__consumer_offsets", true}};
  }
  if (kind != Kind::topic) return {{"inner_secret", true}, {"beta.prod.secret", false}};
  return {
      {"beta.prod.secret", true}, {"beta/prod/secret", true},       {"persistent://beta/prod/secret", true},
      {"inner_secret", true},     {"acme.prod.inner_secret", true}, {"__consumer_offsets", false}};
}

/// `none` for a field in which a foreign name is disguised or left out.
ErrorCode refusal_for(const Sample& sample, const Path& path) {
  const Field& field = *path.back();
  const Role role = role_of(field);
  const bool id_decides = sample.second_form && path.size() > 1 && role == Role::topic &&
                          path[path.size() - 2]->find("TopicId") != nullptr &&
                          path[path.size() - 2]->find("TopicId")->versions.has(sample.dialect.version);
  if (plan_of(field).rule->quiet || id_decides || role == Role::stored_topic || role == Role::hooked ||
      field.type == Type::bytes) {
    return ErrorCode::none;
  }
  if (role == Role::topic_id) return ErrorCode::unknown_topic_id;
  switch (sample.kind_in(field)) {
    case Kind::topic: return ErrorCode::topic_authorization_failed;
    case Kind::group: return ErrorCode::group_authorization_failed;
    default: break;
  }
  return ErrorCode::transactional_id_authorization_failed;
}

void try_foreign_names(bool uses_cluster_names) {
  PolicySpec spec = two_tenants();
  spec.clients[0].uses_cluster_names = uses_cluster_names;
  const std::shared_ptr<const Policy> policy = policy_of(spec);
  size_t tried = 0;
  for (const Sample& sample : samples_of(Handling::mapped)) {
    const Value own = sample.request(uses_cluster_names ? cluster_names : client_names);
    for (const Path& path : sample.paths_in(own.field())) {
      const Field& field = *path.back();
      for (const Attempt& attempt : attempts_at(field, sample.kind_in(field), uses_cluster_names)) {
        SCOPED_TRACE(sample.title() + ": " + title_of(path) + " = " + attempt.name);
        const ErrorCode refusal = attempt.refused ? refusal_for(sample, path) : ErrorCode::none;
        const std::string text = sample.text_for(field, all_named(attempt.name));
        for (const Value& request : placements(own, path, [&](Value& leaf, Value&) { leaf.set(text); })) {
          Talk talk(policy);
          const std::vector<Forwarded> sent = talk.send(sample.dialect, request);
          for (const Forwarded& one : sent) ASSERT_THAT(foreign_names_in(one.request), IsEmpty()) << request;
          talk.accept(sent);
          const Value reply = talk.reply(sample.dialect);
          if (refusal != ErrorCode::none) {
            ASSERT_THAT(errors_in(reply), Contains(refusal)) << request << "\ngot " << reply;
          }
          ++tried;
        }
      }
    }
  }
  EXPECT_GT(tried, 2000U);
}

TEST(Requests, NoForeignNameOrIdReachesTheBroker) {
  try_foreign_names(false);
}

TEST(Requests, NorDoesOneFromAClientThatWritesClusterNames) {
  try_foreign_names(true);
}

TEST(Requests, OwnNamesPassMappedAndUnknownTagsDoNot) {
  for (const Sample& sample : samples_of(Handling::mapped)) {
    SCOPED_TRACE(sample.title());
    Talk talk;
    talk.feed(Peer::client, frame_of(sample.request(client_names), sample.dialect, true));
    EXPECT_THAT(talk.to_broker, Not(HasSubstr("secret")));
    const std::vector<Forwarded> sent = talk.forwarded();
    ASSERT_EQ(sent.size(), 1U) << talk.closed;
    const Value expected = sample.request(cluster_names);
    for (const Path& path : sample.paths_in(expected.field())) {
      EXPECT_EQ(texts_in(sent[0].request, *path.back()), texts_in(expected, *path.back())) << title_of(path);
    }
  }
}

TEST(Requests, ARefusedApiGetsItsErrorAndSendsNothing) {
  for (const Sample& sample : samples_of(Handling::refused)) {
    SCOPED_TRACE(sample.title());
    Talk talk;
    EXPECT_TRUE(talk.send(sample.dialect, sample.request(client_names)).empty());
    EXPECT_THAT(errors_in(talk.reply(sample.dialect)), ElementsAre(rule_of(sample.dialect.key()).refusal));
  }
}

TEST(Requests, AVersionThatIsNotOfferedClosesTheConnection) {
  for (const ApiSchema& api : all_apis) {
    if (api.key == Api::api_versions) continue;
    const Dialect next(api, static_cast<int16_t>(offered_versions(rule_of(api.key)).max + 1));
    Talk talk;
    EXPECT_TRUE(talk.send(next, new_request(api.key)).empty());
    EXPECT_EQ(talk.closed, title_of(next) + " is not offered");
  }
}

/// The client asks about its own names, and the broker gives this reply.
void converse(Talk& talk, const Sample& sample, const Value& response, bool unknown_tags = false) {
  const std::vector<Forwarded> sent = talk.send(sample.dialect, sample.request(client_names));
  ASSERT_EQ(sent.size(), 1U);
  talk.feed(Peer::broker, frame_of(response, sent[0].dialect, unknown_tags));
}

void expect_nothing_foreign(const Sample& sample, const Value& response) {
  Talk talk;
  talk.host.learn_every_id();
  converse(talk, sample, response);
  ASSERT_THAT(talk.to_client, Not(HasSubstr("secret"))) << response;
  const Api api = sample.dialect.key();
  if ((api == Api::fetch || api == Api::share_fetch) && !talk.closed.empty()) {
    EXPECT_THAT(talk.closed, HasSubstr("a topic that the client may not read"));
  } else {
    talk.reply(sample.dialect);
  }
}

TEST(Replies, NoForeignNameIdOrAddressReachesTheClient) {
  const std::pair<std::string, std::string> strangers[] = {{"beta.prod.secret", foreign_id},
                                                           {"acme.prod.inner_secret", inner_id},
                                                           {"_tenantry.secret", "id-of-no-secret-"}};
  size_t tried = 0;
  for (const Sample& sample : samples_of(Handling::mapped)) {
    const Value own = sample.response(cluster_names);
    for (const Path& path : sample.paths_in(own.field())) {
      for (const auto& stranger : strangers) {
        SCOPED_TRACE(sample.title() + ": " + title_of(path) + " = " + stranger.first);
        Names foreign = all_named(stranger.first);
        foreign.topic_id = stranger.second;
        const Edit edit = [&](Value& leaf, Value& entry) {
          const Role role = role_of(leaf.field());
          leaf.set(sample.text_for(leaf.field(), foreign) +
                   (role == Role::error_text ? " Ask secret-broker:9092 about " + foreign.topic + '.' : ""));
          // A broker gives an id with its true name, or with none.
          if (const Field* name = role == Role::topic_id ? sample.name_in(entry.field()) : nullptr) {
            entry[name->name].set(sample.second_form ? foreign.topic : "");
          }
        };
        for (const Value& response : placements(own, path, edit)) {
          ASSERT_NO_FATAL_FAILURE(expect_nothing_foreign(sample, response));
          ++tried;
        }
      }
    }
  }
  EXPECT_GT(tried, 2000U);
}

TEST(Replies, OwnNamesAndAddressesPassMappedAndUnknownTagsDoNot) {
  for (const Sample& sample : samples_of(Handling::mapped)) {
    // Version 0 lists only the cluster's metrics subscriptions.
    if (sample.dialect.key() == Api::list_config_resources && sample.dialect.version == 0) continue;
    SCOPED_TRACE(sample.title());
    Talk talk;
    converse(talk, sample, sample.response(cluster_names), true);
    EXPECT_THAT(talk.to_client, Not(HasSubstr("secret")));
    const Value reply = talk.reply(sample.dialect);
    const Value expected = sample.response(client_names);
    for (const Path& path : sample.paths_in(expected.field())) {
      if (role_of(*path.back()) == Role::hooked) continue;
      EXPECT_EQ(texts_in(reply, *path.back()), texts_in(expected, *path.back())) << title_of(path);
    }
    for_each_leaf(reply, [&](const Value& leaf) {
      const Field& field = leaf.field();
      if (field.name == "Port" && field.type == Type::int32 && field.versions.has(sample.dialect.version)) {
        EXPECT_EQ(leaf.number(), client_names.port);
      }
    });
  }
}

struct Needs {
  Rights on_topic;
  Rights anywhere;
  Rights at_home;
};

/// Written from the documented rights, and not from the rule table.
Needs needs_of(const Sample& sample) {
  using enum Api;
  constexpr Rights write{Action::produce};
  constexpr Rights read{Action::consume};
  constexpr Rights manage{Action::manage};
  switch (sample.dialect.key()) {
    case produce:
    case add_partitions_to_txn: return {write};
    case fetch:
    case offset_commit:
    case describe_producers:
    case share_fetch:
    case share_acknowledge: return {read};
    case create_topics:
    case delete_topics:
    case create_partitions:
    case delete_records: return {manage};
    case alter_configs:  // the sample's setting names a topic that the broker will write to
    case incremental_alter_configs:
      return sample.second_form ? Needs{write, {}, read} : Needs{{Action::produce, Action::manage}};
    case describe_configs: return {{}, sample.second_form ? read : Rights{}};
    case find_coordinator: return {{}, sample.second_form && sample.dialect.version > 0 ? write : read};
    case offset_fetch:
    case join_group:
    case heartbeat:
    case leave_group:
    case sync_group:
    case describe_groups:
    case consumer_group_heartbeat:
    case consumer_group_describe:
    case share_group_heartbeat:
    case share_group_describe:
    case describe_share_group_offsets:
    case streams_group_describe:
    case streams_group_topology_description_update: return {{}, read};
    case streams_group_heartbeat: return {manage, read};
    case delete_groups: return {{}, {}, read};
    case offset_delete:
    case alter_share_group_offsets:
    case delete_share_group_offsets: return {read, {}, read};
    case init_producer_id:
    case end_txn:
    case describe_transactions: return {{}, write};
    case add_offsets_to_txn: return {{}, {Action::produce, Action::consume}};
    case txn_offset_commit: return {read, write};
    default: return {};
  }
}

void expect_rights_to_decide(Rights on_topic, Rights at_home, const std::vector<Sample>& samples) {
  PolicySpec spec = two_tenants();
  spec.clients[0].rights = at_home;
  spec.clients[0].grants = {{{"shared", "pub"}, {}, on_topic}};
  const std::shared_ptr<const Policy> policy = policy_of(spec);
  Rights anywhere = on_topic;
  anywhere |= at_home;
  Names names = client_names;
  names.topic = "shared.pub.rates";
  names.topic_id = rates_id;
  for (const Sample& sample : samples) {
    const Needs needs = needs_of(sample);
    const bool allowed =
        on_topic.covers(needs.on_topic) && anywhere.covers(needs.anywhere) && at_home.covers(needs.at_home);
    Talk talk(policy);
    const std::string request = frame_of(sample.request(names), sample.dialect);
    talk.feed(Peer::client, request);
    const bool names_topic = request.find("rates") != std::string::npos;
    const bool reached =
        names_topic ? talk.to_broker.find("rates") != std::string::npos : !talk.to_broker.empty();
    ASSERT_EQ(reached, allowed) << sample.title();
    talk.accept(talk.forwarded());
    std::set<ErrorCode> errors = errors_in(talk.reply(sample.dialect));
    std::erase_if(errors, [](ErrorCode code) { return !name_of(code).ends_with("AUTHORIZATION_FAILED"); });
    ASSERT_EQ(errors.empty(), allowed) << sample.title();
  }
}

TEST(Rights, EachApiNeedsExactlyItsDocumentedRights) {
  const std::vector<Sample> samples = samples_of(Handling::mapped);
  for (const Action granted : all_actions) {
    SCOPED_TRACE("on the topic: " + std::string(name_of(granted)));
    expect_rights_to_decide({granted}, {}, samples);
    for (const Action at_home : all_actions) {
      SCOPED_TRACE("at home: " + std::string(name_of(at_home)));
      expect_rights_to_decide({granted}, {at_home}, samples);
    }
  }
  expect_rights_to_decide(Rights::all(), {}, samples);
}

}  // namespace
}  // namespace tenantry
