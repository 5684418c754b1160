#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "support/resources/bulk.h"
#include "trace/model/records.h"

namespace scalescope {

/// Numbers names in the order in which they are first seen. Each rank's file has a table of its own until the
/// ranks are joined, so it is a few flat arrays, which may be bulk.
template <template <class> class Allocator>
class BasicNameTable {
 public:
  /// The name's id, and whether it is new.
  std::pair<NameId, bool> intern(std::string_view name) {
    NameId& slot = slot_of(name);
    if (slot != no_id) return {slot, false};
    const NameId added = slot = size();
    text_.insert(text_.end(), name.begin(), name.end());
    starts_.push_back(text_.size());
    if (2 * size_t{size()} > slots_.size()) {
      slots_.assign(2 * slots_.size(), no_id);
      for (NameId id = 0; id < size(); ++id) slot_of((*this)[id]) = id;
    }
    return {added, true};
  }

  NameId size() const { return static_cast<NameId>(starts_.size() - 1); }
  /// Valid until the next name is added.
  std::string_view operator[](NameId id) const {
    return {text_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }
  void settle() { scalescope::settle(text_, starts_, slots_); }

 private:
  template <class Value>
  using Array = std::vector<Value, Allocator<Value>>;

  NameId& slot_of(std::string_view name) {
    for (size_t slot = std::hash<std::string_view>()(name);; ++slot) {
      NameId& id = slots_[slot & (slots_.size() - 1)];
      if (id == no_id || (*this)[id] == name) return id;
    }
  }

  Array<char> text_;
  Array<size_t> starts_{0};                         // Of each name in the text, then its end.
  Array<NameId> slots_ = Array<NameId>(64, no_id);  // By hash; a power of two, at most half full.
};

using NameTable = BasicNameTable<std::allocator>;

}  // namespace scalescope
