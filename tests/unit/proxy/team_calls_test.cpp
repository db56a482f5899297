#include <gmock/gmock.h>

#include "tenancy/teams.h"
#include "tests/unit/support/samples.h"

namespace tenantry {
namespace {

TEST(TeamCalls, AreRefusedUnlessTheClientIsAnAdmin) {
  for (const Api api :
       {Api::describe_acls, Api::create_acls, Api::delete_acls, Api::describe_client_quotas,
        Api::alter_client_quotas, Api::describe_user_scram_credentials, Api::alter_user_scram_credentials}) {
    const Sample sample{Dialect(
        api,
        api == Api::describe_user_scram_credentials || api == Api::alter_user_scram_credentials ? 0 : 1)};
    Talk talk;
    EXPECT_TRUE(talk.send(sample.dialect, sample.request(client_names)).empty());
    EXPECT_THAT(errors_in(talk.reply(sample.dialect)),
                testing::ElementsAre(
                    testing::AnyOf(ErrorCode::security_disabled, ErrorCode::cluster_authorization_failed)))
        << title_of(sample.dialect);
  }
}

TEST(TeamCalls, AnAdminCannotChangeABrokersSettings) {
  PolicySpec spec = two_tenants();
  spec.clients[0].is_admin = true;
  for (const Api api : {Api::alter_configs, Api::incremental_alter_configs}) {
    const Dialect dialect(api, 1);
    Value request = new_request(api);
    request["Resources"].append()["ResourceType"].set(static_cast<int64_t>(Resource::broker));
    Talk talk(policy_of(spec));
    ASSERT_TRUE(talk.send(dialect, request).empty());
    EXPECT_THAT(errors_in(talk.reply(dialect)),
                testing::ElementsAre(ErrorCode::cluster_authorization_failed));
  }
}

PolicySpec with_acl(const std::string& home, const Acl& acl) {
  Team team;
  team.acls.insert_or_assign(acl, true);
  TeamsByHome teams;
  teams.insert_or_assign(home, team);
  PolicySpec spec = two_tenants();
  spec.tenants["beta"].may_share = true;
  spec.teams = std::make_shared<const Teams>(Teams(), teams);
  return spec;
}

TEST(Shares, LosingOneClosesOnlyAConnectionThatUsedItAlsoDuringALargeMessage) {
  const Sample offsets{Dialect(Api::list_offsets, 7)};
  Names shared = client_names;
  shared.topic = "beta.prod.rates";
  for (const bool is_used : {false, true}) {
    for (const bool is_lent : {false, true}) {
      Talk talk(policy_of(
          with_acl("beta/prod", {.principal = "User:acme/app-prod-acme", .host = "*", .name = "rates"})));
      talk.send(offsets.dialect, offsets.request(is_used ? shared : client_names));
      Authenticator& authenticator = talk.client_session.authenticator();
      if (is_lent) authenticator.lend_session();
      talk.host.replace_policy(usual_policy());
      EXPECT_EQ(authenticator.follow_policy().has_value(), is_used) << is_lent;
    }
  }
}

TEST(TeamCalls, AGroupsOffsetsDoNotNameATopicThatMayNotBeDescribed) {
  const Dialect dialect(Api::describe_share_group_offsets, 0);
  Value request = new_request(dialect.key());
  Value& asked = request["Groups"].append();
  asked["GroupId"].set("g");
  asked["Topics"].set_null();
  Value response = new_response(dialect.key());
  Value& group = response["Groups"].append();
  group["GroupId"].set("acme.prod.g");
  for (const char* name : {"acme.prod.orders", "acme.prod.hidden"}) {
    Value& topic = group["Topics"].append();
    topic["TopicName"].set(name);
    topic["TopicId"].set(std::string(uuid_size, std::string_view(name).back()));
  }
  Talk talk(policy_of(with_acl("acme/prod", {"User:app", "*", ResourceType::topic, PatternType::literal,
                                             "hidden", Operation::describe, Permission::deny})));
  talk.send(dialect, request);
  const std::string reply = testing::PrintToString(talk.answer(dialect, response));
  EXPECT_THAT(reply, testing::HasSubstr("orders"));
  EXPECT_THAT(reply, testing::Not(testing::HasSubstr("hidden")));
}

}  // namespace
}  // namespace tenantry
