// The quotas on stored bytes and on groups.
#include <gmock/gmock.h>

#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::shared_ptr<const Policy> holding_at_most(const Quota& own, const Quota& of_tenant = {}) {
  PolicySpec spec = two_tenants();
  spec.namespaces.push_back({"acme", "dev", "acme.dev."});
  spec.namespaces.front().quota = own;
  spec.tenants["acme"].quota = of_tenant;
  return policy_of(spec);
}

std::set<ErrorCode> errors_for(Talk& talk, Dialect dialect, const Value& request) {
  talk.accept(talk.send(dialect, request));
  return errors_in(talk.reply(dialect));
}

std::set<ErrorCode> errors_for_group(Talk& talk, Dialect dialect, std::string_view id,
                                     bool is_member = false) {
  Value request = new_request(dialect.key());
  request["GroupId"].set(id);
  if (Value* topics = request.find("Topics")) {
    Value& topic = topics->append();
    topic[topic.find("Name") != nullptr ? "Name" : "TopicName"].set("orders");
    if (Value* topic_id = topic.find("TopicId")) topic_id->set(orders_id);
    topic["Partitions"].append();
  }
  if (Value* transaction = request.find("TransactionalId")) transaction->set("writer");
  if (is_member) {
    request["MemberId"].set("member");
    for (const char* name : {"MemberEpoch", "GenerationIdOrMemberEpoch"}) {
      if (Value* epoch = request.find(name)) epoch->set(int64_t{1});
    }
  }
  return errors_for(talk, dialect, request);
}

TEST(StorageQuota, RefusesWritesInEveryVersionWhileTheNamespaceOrItsTenantIsFull) {
  for (const Dialect dialect : dialects_of(schema_of(Api::produce))) {
    SCOPED_TRACE(title_of(dialect));
    Value request = new_request(Api::produce);
    request["Acks"].set(int64_t{1});
    Value& topic = request["TopicData"].append();
    topic["Name"].set("orders");
    topic["TopicId"].set(orders_id);
    topic["PartitionData"].append();
    Talk talk(holding_at_most({.stored_bytes = 100}, {.stored_bytes = 200}));
    const auto errors_at = [&](int64_t own, int64_t of_tenant) {
      talk.host.stored = {{{"acme/prod", own}, {"beta/prod", 1000}}, {{"acme", of_tenant}}};
      talk.client_session.forget_verdicts();
      return errors_for(talk, dialect, request);
    };
    EXPECT_THAT(errors_at(99, 199), IsEmpty());
    EXPECT_THAT(errors_at(100, 199), ElementsAre(ErrorCode::policy_violation));
    EXPECT_THAT(errors_at(99, 200), ElementsAre(ErrorCode::policy_violation));
    EXPECT_THAT(errors_at(0, 0), IsEmpty());
  }
}

TEST(GroupQuota, RefusesEachWayToMakeAGroupAndNoWayToUseOne) {
  for (const Api api :
       {Api::join_group, Api::offset_commit, Api::txn_offset_commit, Api::consumer_group_heartbeat,
        Api::share_group_heartbeat, Api::streams_group_heartbeat, Api::alter_share_group_offsets}) {
    for (const Dialect dialect : dialects_of(schema_of(api))) {
      SCOPED_TRACE(title_of(dialect));
      Talk talk(holding_at_most({.groups = 2}));
      talk.host.groups =
          GroupQuota::Ids{"acme.prod.old", "acme.dev.other", "acme.prod.inner_other", "beta.prod.other"};
      EXPECT_THAT(errors_for_group(talk, dialect, "second"), IsEmpty());
      EXPECT_THAT(errors_for_group(talk, dialect, "third"), ElementsAre(ErrorCode::policy_violation));
      const int lookups = talk.host.lookups;
      for (const char* id : {"old", "second"}) EXPECT_THAT(errors_for_group(talk, dialect, id), IsEmpty());
      EXPECT_EQ(talk.host.lookups, lookups);
    }
  }
}

TEST(GroupQuota, CountsOverTheTenantAndAsksForARetryWhenItCannotTell) {
  const Dialect join(Api::join_group, 9);
  Talk talk(holding_at_most({}, {.groups = 2}));
  talk.host.groups.reset();
  EXPECT_THAT(errors_for_group(talk, join, "old"), ElementsAre(ErrorCode::coordinator_not_available));
  EXPECT_THAT(errors_for_group(talk, join, "old", true), IsEmpty());
  talk.host.groups = GroupQuota::Ids{"acme.prod.old", "acme.dev.other"};
  EXPECT_THAT(errors_for_group(talk, join, "new"), ElementsAre(ErrorCode::policy_violation));
  talk.host.groups.reset();
  talk.host.time += std::chrono::minutes(1);
  EXPECT_THAT(errors_for_group(talk, join, "old"), IsEmpty());
  EXPECT_THAT(errors_for_group(talk, join, "new"), ElementsAre(ErrorCode::coordinator_not_available));
  talk.host.groups = GroupQuota::Ids{"acme.dev.other"};
  EXPECT_THAT(errors_for_group(talk, join, "new"), IsEmpty());
}

}  // namespace
}  // namespace tenantry
