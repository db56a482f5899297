// Routes for the listing setting.
#include "control/api/handlers.h"

namespace tenantry::api {

Json show_listing(Call& call) {
  const PolicySpec& spec = call.policy().spec();
  Json listed = Json::array();
  for (const NamespacePattern& pattern : spec.listing) {
    if (call.sees_tenant(pattern.tenant)) listed.push_back(pattern.written());
  }
  return {{"namespaces", listed},
          {"granted", spec.list_granted},
          {"live", call.effective->state->overlay->listing.has_value()}};
}

Json set_listing(Call& call) {
  call.require_untied();
  call.allow_only({"namespaces", "granted"});
  if (!call.body.value("namespaces", Json()).is_array()) bad_request(R"("namespaces" must be a list)");
  call.change_policy([&](Draft& draft) {
    const Json kept{{"granted", draft.before().declared->spec().list_granted}};
    draft.put(key::listing(), text_of(patched(text_of(kept), call.body)));
  });
  return show_listing(call);
}

Json reset_listing(Call& call) {
  call.require_untied();
  call.change_policy([](Draft& draft) {
    if (draft.state().overlay->listing) draft.erase(key::listing());
  });
  return show_listing(call);
}

}  // namespace tenantry::api
