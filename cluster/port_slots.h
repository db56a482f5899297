// Ports for brokers whose ids give them the same one.
//
// A slot is a place in a listener's range of broker ports, counted from zero, so replicas and listeners whose
// ranges start at different ports can share it. A broker's own slot is its id modulo the size of the range.
#pragma once

#include <cstdint>
#include <map>
#include <set>

namespace tenantry {

/// By broker id, for the brokers that are not on their own slot.
using Slots = std::map<int32_t, uint16_t>;
/// By the size of the range.
using AgreedSlots = std::map<uint16_t, Slots>;

/// `agreed`, and a free slot for each broker whose own is taken, while there is one. An agreed slot is kept,
/// unless its broker has gone and no other is free. The result depends on the arguments alone.
Slots plan_slots(uint16_t range_size, const std::set<int32_t>& brokers, Slots agreed);

}  // namespace tenantry
