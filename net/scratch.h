// Memory that a thread's connections use in turn.
#pragma once

namespace tenantry {

/// The only way to its contents is a lease, which finds them empty and leaves them empty however it ends. So
/// no connection's bytes can reach the next.
template <typename T>
class Scratch {
 public:
  class Lease {
   public:
    explicit Lease(Scratch& scratch) : contents_(scratch.contents_) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { contents_.clear(); }

    T& operator*() const { return contents_; }
    T* operator->() const { return &contents_; }

   private:
    T& contents_;
  };

  Lease lease() { return Lease(*this); }
  bool empty() const { return contents_.empty(); }

 private:
  T contents_;
};

}  // namespace tenantry
