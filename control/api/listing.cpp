// Routes for the listing setting.
#include <vector>

#include "config/sections/policy_keys.h"
#include "control/api/handlers.h"

namespace tenantry::api {

Json show_listing(Call& call) {
  Json reply = listing_keys().to_json(call.policy().spec());
  std::erase_if(reply["namespaces"].get_ref<Json::array_t&>(),
                [&](const Json& pattern) { return !call.sees(pattern.get<std::string>()); });
  reply["live"] = call.effective->state->overlay->listing.has_value();
  return reply;
}

Json set_listing(Call& call) {
  call.require_platform_operator();
  call.allow_only({}, listing_keys().names_without(only_in_files));
  if (!call.body.value("namespaces", Json()).is_array()) bad_request(R"("namespaces" must be a list)");
  call.change_policy([&](Draft& draft) {
    const Json kept = listing_keys().to_json(draft.before().declared->spec());
    draft.put(key::listing(), text_of(patched(text_of(kept), call.body)));
  });
  return show_listing(call);
}

Json reset_listing(Call& call) {
  call.require_platform_operator();
  call.change_policy([](Draft& draft) {
    if (draft.state().overlay->listing) draft.erase(key::listing());
  });
  return show_listing(call);
}

}  // namespace tenantry::api
