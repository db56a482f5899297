#include <gmock/gmock.h>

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

}  // namespace
}  // namespace tenantry
