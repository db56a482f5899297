// Works out this replica's part of each quota from every replica's demand, and gives it to the accounts. Each
// replica does so for itself from the same reports, so there is no leader. No I/O.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "control/usage/fleet.h"
#include "proxy/limits/quota_manager.h"

namespace tenantry {

/// A rate by the second is divided only while the fleet as a whole is at it. Until then each replica may use
/// all of it, so a team under its quota can turn up anywhere. A rate by the minute is too coarse to divide:
/// each replica's bucket pays for what all have spent.
class QuotaShares {
 public:
  explicit QuotaShares(QuotaManager& quotas) : quotas_(quotas) {}

  /// Takes each report once.
  void charge(const DemandReport& report, bool is_own, const Policy& policy, Clock::time_point now);
  /// `has_echo` says that the others have seen this replica's demand as `fleet` has it.
  void divide(const Fleet& fleet, bool has_echo, Clock::time_point now);
  /// Each replica counts by itself again.
  void clear();

 private:
  struct Shared {
    std::shared_ptr<QuotaAccount> account;
    Quota quota;
    ByQuotaType<TokenBucket> fleet_use;
    /// What it keeps while it is cut off; zero until that is known. The replicas' parts add up to one.
    ByQuotaType<double> kept;
  };

  static double share_of_rate(Shared& shared, QuotaType type, const std::vector<AccountUse>& uses,
                              bool has_echo, Clock::time_point now);

  QuotaManager& quotas_;
  std::map<AccountKey, Shared> shared_;
};

}  // namespace tenantry
