#include "protocol/schema.h"

#include <vector>

namespace tenantry {

const ApiSchema* find_api(int16_t key) {
  static const std::vector<const ApiSchema*> by_key = [] {
    std::vector<const ApiSchema*> index(static_cast<size_t>(all_apis.back().key) + 1);
    for (const ApiSchema& api : all_apis) index[static_cast<size_t>(api.key)] = &api;
    return index;
  }();
  return key >= 0 && static_cast<size_t>(key) < by_key.size() ? by_key[static_cast<size_t>(key)] : nullptr;
}

const ApiSchema& schema_of(Api api) {
  return *find_api(static_cast<int16_t>(api));
}

}  // namespace tenantry
