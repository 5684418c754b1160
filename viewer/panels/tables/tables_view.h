#pragma once

#include <memory>
#include <utility>

#include "viewer/layout/timeline.h"
#include "viewer/session/session.h"
#include "viewer/ui/table.h"

namespace scalescope::viewer {

/// The kernels and the collectives of a run. A click opens the timeline on that work.
class TablesView {
 public:
  explicit TablesView(std::shared_ptr<const Timeline> timeline) : timeline_(std::move(timeline)) {}

  const Timeline& timeline() const { return *timeline_; }
  void draw(Ui& ui, Session& session, const WorkTables& tables);

 private:
  void draw_kernels(Ui& ui, Session& session, const WorkTables& tables);
  void draw_collectives(Ui& ui, Session& session, const WorkTables& tables);

  std::shared_ptr<const Timeline> timeline_;
  RowOrder kernel_order_;
  RowOrder collective_order_;
};

}  // namespace scalescope::viewer
