#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "base/size.hpp"

namespace voxmill::internal::backend {

// Counts the memory that a device has handed out, and holds it to a budget.
class MemoryLedger {
 public:
  // Stays on the ledger until it is destroyed.
  class Entry {
   public:
    Entry() = default;

   private:
    friend MemoryLedger;
    struct Release {
      Bytes size;
      void operator()(MemoryLedger* ledger) const;
    };
    Entry(MemoryLedger* ledger, Bytes size) : ledger_(ledger, {size}) {}

    std::unique_ptr<MemoryLedger, Release> ledger_{nullptr, Release{}};
  };

  // Throws OutOfMemory past the limit.
  Entry record(Bytes size);

  Bytes in_use() const;
  Bytes peak() const;
  Index allocations() const;
  void reset_peak();

  std::optional<Bytes> limit;
  // Runs before each allocation, which it can make fail by throwing.
  std::function<void()> before_allocation;

 private:
  mutable std::mutex mutex_;
  Bytes in_use_;
  Bytes peak_;
  Index allocations_ = 0;
};

}  // namespace voxmill::internal::backend
