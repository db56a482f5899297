// A sorted map whose copies share structure. A copy costs O(1), a change O(log n), and comparing two versions
// costs only what differs between them.
#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

namespace tenantry {

/// A weight-balanced tree whose nodes never change, so threads may use copies of one map freely. An iterator
/// keeps the version that it came from.
template <typename Key, typename Value>
class PersistentMap {
 public:
  using key_type = Key;
  using value_type = std::pair<const Key, Value>;

 private:
  struct Node;
  using Tree = std::shared_ptr<const Node>;
  using Entry = std::shared_ptr<const value_type>;

 public:
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = PersistentMap::value_type;
    using difference_type = std::ptrdiff_t;
    using pointer = const value_type*;
    using reference = const value_type&;

    Iterator() = default;
    Iterator(Tree root, size_t rank) : root_(std::move(root)), rank_(rank), entry_(nth(root_.get(), rank)) {}

    reference operator*() const { return *entry_; }
    pointer operator->() const { return entry_; }
    Iterator& operator++() {
      entry_ = nth(root_.get(), ++rank_);
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, Iterator(root_, rank_ + 1)); }
    bool operator==(const Iterator& other) const { return entry_ == other.entry_; }

   private:
    Tree root_;
    size_t rank_ = 0;
    pointer entry_ = nullptr;  // null at the end
  };
  using const_iterator = Iterator;

  PersistentMap() = default;
  explicit PersistentMap(std::map<Key, Value, std::less<>> entries) {
    auto next = entries.begin();
    root_ = build(next, entries.size());
  }

  size_t size() const { return size_of(root_); }
  bool empty() const { return !root_; }
  Iterator begin() const { return {root_, 0}; }
  Iterator end() const { return {}; }

  /// Null if the key is absent.
  template <typename Like = Key>
  const Value* get(const Like& key) const {
    for (const Node* node = root_.get(); node != nullptr;) {
      if (key < node->entry->first) {
        node = node->left.get();
      } else if (node->entry->first < key) {
        node = node->right.get();
      } else {
        return &node->entry->second;
      }
    }
    return nullptr;
  }

  template <typename Like = Key>
  bool contains(const Like& key) const {
    return get(key) != nullptr;
  }

  template <typename Like = Key>
  const Value& at(const Like& key) const {
    const Value* value = get(key);
    if (value == nullptr) throw std::out_of_range("the map has no such key");
    return *value;
  }

  template <typename Like = Key>
  Iterator lower_bound(const Like& key) const {
    size_t rank = 0;
    for (const Node* node = root_.get(); node != nullptr;) {
      const bool goes_right = node->entry->first < key;
      if (goes_right) rank += size_of(node->left) + 1;
      node = (goes_right ? node->right : node->left).get();
    }
    return {root_, rank};
  }

  template <typename Like = Key>
  Iterator find(const Like& key) const {
    return contains(key) ? lower_bound(key) : end();
  }

  void insert_or_assign(Key key, Value value) {
    root_ = with(root_, std::make_shared<const value_type>(std::move(key), std::move(value)));
  }

  void erase(const Key& key) {
    if (contains(key)) root_ = without(root_, key);
  }

  /// Calls `visit(key, was, is)`, in order, for each key whose value differs. An absent value is null.
  template <typename Visit>
  void for_each_change_since(const PersistentMap& before, Visit visit) const {
    Cursor old(before.root_);
    Cursor now(root_);
    while (old.node() != nullptr || now.node() != nullptr) {
      if (old.node() == now.node() && old.weight() == now.weight()) {
        old.skip();
        now.skip();
      } else if (old.weight() > 0 || now.weight() > 0) {
        (old.weight() > now.weight() ? old : now).descend();
      } else {
        const value_type* was = old.entry();
        const value_type* is = now.entry();
        if (is == nullptr || (was != nullptr && was->first < is->first)) {
          old.skip();
          visit(was->first, &was->second, no_value);
        } else if (was == nullptr || is->first < was->first) {
          now.skip();
          visit(is->first, no_value, &is->second);
        } else {
          old.skip();
          now.skip();
          if (was != is && was->second != is->second) visit(is->first, &was->second, &is->second);
        }
      }
    }
  }

  bool operator==(const PersistentMap& other) const {
    if (size() != other.size()) return false;
    bool same = true;
    for_each_change_since(other, [&](const auto&... /*change*/) { same = false; });
    return same;
  }

 private:
  struct Node {
    Entry entry;
    Tree left;
    Tree right;
    size_t size;
  };

  /// What is left of a walk in order: whole subtrees, and single entries, which weigh nothing.
  class Cursor {
   public:
    explicit Cursor(const Tree& root) { push(root); }

    const Node* node() const { return rest_.empty() ? nullptr : rest_.back().first; }
    size_t weight() const { return rest_.empty() ? 0 : rest_.back().second; }
    const value_type* entry() const { return rest_.empty() ? nullptr : node()->entry.get(); }
    void skip() { rest_.pop_back(); }
    void descend() {
      const Node* top = node();
      skip();
      push(top->right);
      rest_.emplace_back(top, 0);
      push(top->left);
    }

   private:
    void push(const Tree& tree) {
      if (tree) rest_.emplace_back(tree.get(), tree->size);
    }

    std::vector<std::pair<const Node*, size_t>> rest_;
  };

  static constexpr const Value* no_value = nullptr;

  static size_t size_of(const Tree& tree) { return tree ? tree->size : 0; }

  static const value_type* nth(const Node* node, size_t rank) {
    while (node != nullptr) {
      const size_t smaller = size_of(node->left);
      if (rank == smaller) return node->entry.get();
      node = (rank < smaller ? node->left : node->right).get();
      if (rank > smaller) rank -= smaller + 1;
    }
    return nullptr;
  }

  static Tree join(const Tree& left, const Entry& entry, const Tree& right) {
    return std::make_shared<const Node>(Node{entry, left, right, size_of(left) + size_of(right) + 1});
  }

  /// As `join`, after one side has gained or lost an entry. Neither side is left over three times the other.
  static Tree balance(const Tree& left, const Entry& entry, const Tree& right) {
    const auto outweighs = [](const Tree& one, const Tree& other) {
      return size_of(one) > 1 && size_of(one) > 3 * size_of(other);
    };
    if (outweighs(right, left)) {
      const Tree& inner = right->left;
      if (size_of(inner) < 2 * size_of(right->right))
        return join(join(left, entry, inner), right->entry, right->right);
      return join(join(left, entry, inner->left), inner->entry,
                  join(inner->right, right->entry, right->right));
    }
    if (outweighs(left, right)) {
      const Tree& inner = left->right;
      if (size_of(inner) < 2 * size_of(left->left))
        return join(left->left, left->entry, join(inner, entry, right));
      return join(join(left->left, left->entry, inner->left), inner->entry, join(inner->right, entry, right));
    }
    return join(left, entry, right);
  }

  template <typename Source>
  static Tree build(Source& next, size_t count) {
    if (count == 0) return nullptr;
    const Tree left = build(next, count / 2);
    const Entry entry = std::make_shared<const value_type>(std::move(*next++));
    return join(left, entry, build(next, count - count / 2 - 1));
  }

  static Tree with(const Tree& tree, const Entry& entry) {
    if (!tree) return join(nullptr, entry, nullptr);
    if (entry->first < tree->entry->first) return balance(with(tree->left, entry), tree->entry, tree->right);
    if (tree->entry->first < entry->first) return balance(tree->left, tree->entry, with(tree->right, entry));
    return join(tree->left, entry, tree->right);
  }

  /// The tree must hold the key.
  static Tree without(const Tree& tree, const Key& key) {
    if (key < tree->entry->first) return balance(without(tree->left, key), tree->entry, tree->right);
    if (tree->entry->first < key) return balance(tree->left, tree->entry, without(tree->right, key));
    if (!tree->right) return tree->left;
    const Node* next = tree->right.get();
    while (next->left) next = next->left.get();
    return balance(tree->left, next->entry, without(tree->right, next->entry->first));
  }

  Tree root_;
};

}  // namespace tenantry
