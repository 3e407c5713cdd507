#include "backend/memory_ledger.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace voxmill::internal::backend {

void MemoryLedger::Entry::Release::operator()(MemoryLedger* ledger) const {
  const std::scoped_lock lock(ledger->mutex_);
  ledger->in_use_ = ledger->in_use_ - size;
}

MemoryLedger::Entry MemoryLedger::record(Bytes size) {
  if (before_allocation) before_allocation();
  const std::scoped_lock lock(mutex_);
  if (limit && in_use_ + size > *limit) {
    throw OutOfMemory("not enough memory: {} on top of the {} in use would pass the limit of {}",
                      to_string(size), to_string(in_use_), to_string(*limit));
  }
  in_use_ = in_use_ + size;
  peak_ = std::max(peak_, in_use_);
  ++allocations_;
  return {this, size};
}

Bytes MemoryLedger::in_use() const {
  const std::scoped_lock lock(mutex_);
  return in_use_;
}

Bytes MemoryLedger::peak() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

Index MemoryLedger::allocations() const {
  const std::scoped_lock lock(mutex_);
  return allocations_;
}

void MemoryLedger::reset_peak() {
  const std::scoped_lock lock(mutex_);
  peak_ = in_use_;
}

}  // namespace voxmill::internal::backend
