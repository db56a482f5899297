// A word that the proxy keeps in the registry itself, so that it needs no state and is restored with the
// schemas that it governs.
//
// Each value is a version of a subject that belongs to nobody: an Avro record whose one field is named
// VALUE__NONCE. Any two are compatible under every level. Replicas that write at once get a version each.
#pragma once

#include <set>

#include "schemas/registry.h"

namespace tenantry::schemas {

class StoredSetting {
 public:
  /// It is kept as the subject `_tenantry.KIND.OWNER`.
  StoredSetting(RegistryCalls& calls, std::string_view kind, std::string_view owner);

  const ClusterName& subject() const { return subject_; }
  std::optional<std::string> get();
  /// Every value that it has had.
  std::set<std::string> history();
  /// `value` has only capitals and single underscores.
  void put(const std::string& value);
  void erase();

 private:
  std::optional<std::string> value_at(const std::string& version);
  void erase_at(const Path& path);

  RegistryCalls* calls_;
  ClusterName subject_;
};

}  // namespace tenantry::schemas
