// Kafka's ACL operations, in whose terms every request is authorized.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace tenantry {

/// With Kafka's numbers.
enum class Operation : uint8_t {
  any = 1,  // in a check, any operation at all will do
  all,
  read,
  write,
  create,
  remove,  // Kafka's DELETE
  alter,
  describe,
  cluster_action,
  describe_configs,
  alter_configs,
  idempotent_write,
  create_tokens,
  describe_tokens,
  two_phase_commit,

  // No ACL names these. They follow from the others.
  create_topic = 24,  // `create` on the topic or on the cluster
  delete_topic,       // `remove` and `describe` on the topic, or `remove` on the cluster
  move_offsets,       // `read` on a share group. Of a policy's rights, only `consume` at home gives it
};

class Operations {
 public:
  constexpr Operations() = default;
  constexpr Operations(std::initializer_list<Operation> operations) {
    for (const Operation operation : operations) bits_ |= bit_of(operation);
  }

  constexpr bool has(Operation operation) const {
    return operation == Operation::any ? any() : (bits_ & bit_of(operation)) != 0;
  }
  constexpr bool any() const { return bits_ != 0; }
  /// As in Kafka's AuthorizedOperations.
  constexpr uint32_t bits() const { return bits_ & (bit_of(Operation::create_topic) - 1); }

  constexpr Operations operator|(Operations other) const { return of_bits(bits_ | other.bits_); }
  constexpr Operations operator&(Operations other) const { return of_bits(bits_ & other.bits_); }
  constexpr Operations operator-(Operations other) const { return of_bits(bits_ & ~other.bits_); }
  constexpr Operations& operator|=(Operations other) { return *this = *this | other; }
  constexpr bool operator==(const Operations&) const = default;

 private:
  static constexpr uint32_t bit_of(Operation operation) { return 1U << static_cast<unsigned>(operation); }
  static constexpr Operations of_bits(uint32_t bits) {
    Operations operations;
    operations.bits_ = bits;
    return operations;
  }

  uint32_t bits_ = 0;
};

inline constexpr Operations describing{Operation::describe, Operation::describe_configs};

}  // namespace tenantry
