#include "reports/analysis/replay/part_order.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace scalescope::reports {
namespace {

bool lies_in(const ReplayGraph& graph, TaskId task, size_t index) {
  const GraphPart& part = graph.parts()[index];
  return task < graph.first_instant() ? task - part.first_task < part.track_tasks
                                      : graph.part_of(task) == index;
}

/// The turn of each place. Tasks on a cycle, or behind one, come last: an edit may yet break it.
BulkVector<uint32_t> find_turns(const ReplayGraph& graph, size_t index) {
  const GraphPart& part = graph.parts()[index];
  const std::vector<bool> follows = following_stretches(graph, index);
  BulkVector<uint32_t> waits_for(follows.begin(), follows.end());
  BulkVector<uint32_t> first_link(part.size(), no_id);  // Each place heads a list of the links from it.
  BulkVector<uint32_t> next_link(part.links.size());
  for (uint32_t id = 0; id < part.links.size(); ++id) {
    const TaskLink& link = part.links[id];
    if (!lies_in(graph, link.from, index)) continue;
    next_link[id] = std::exchange(first_link[graph.place_of(link.from, part)], id);
    ++waits_for[graph.place_of(link.to, part)];
  }

  std::vector<size_t> ready;
  for (size_t place = 0; place < part.size(); ++place) {
    if (waits_for[place] == 0) ready.push_back(place);
  }
  const auto release = [&](size_t place) {
    if (--waits_for[place] == 0) ready.push_back(place);
  };
  BulkVector<uint32_t> turns(part.size(), no_id);
  uint32_t turn = 0;
  while (!ready.empty()) {
    const size_t place = ready.back();
    ready.pop_back();
    turns[place] = turn++;
    if (place + 1 < part.size() && follows[place + 1]) release(place + 1);
    for (uint32_t id = first_link[place]; id != no_id; id = next_link[id])
      release(graph.place_of(part.links[id].to, part));
  }
  for (uint32_t& own : turns) own = own == no_id ? turn++ : own;
  return turns;
}

}  // namespace

std::vector<bool> following_stretches(const ReplayGraph& graph, size_t index) {
  const GraphPart& part = graph.parts()[index];
  std::vector<bool> follows(part.size());
  if (part.track_tasks == 0) return follows;
  for (const TrackId thread : graph.trace().tracks_of_rank(index).threads()) {
    const auto first = follows.begin() + (graph.first_task(thread) - part.first_task);
    if (const ptrdiff_t count = std::ssize(graph.stretches(thread)); count > 0)
      std::fill(first + 1, first + count, true);
  }
  return follows;
}

void put_in_order(const ReplayGraph& graph, size_t index, GraphPart& part) {
  const BulkVector<uint32_t> turns = find_turns(graph, index);
  const auto turn_of = [&](TaskId task) { return turns[graph.place_of(task, part)]; };
  part.order.resize(part.size());
  for (TaskId place = 0; place < part.track_tasks; ++place)
    part.order[turns[place]] = part.first_task + place;
  for (const TaskId instant : part.instants) part.order[turn_of(instant)] = instant;

  BulkVector<uint32_t> next(part.size() + 1);  // By turn, where its next link goes.
  for (TaskLink& link : part.links) {
    link.crosses = !lies_in(graph, link.from, index) || turn_of(link.from) >= turn_of(link.to);
    ++next[turn_of(link.to) + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  BulkVector<TaskLink> sorted(part.links.size());
  for (const TaskLink& link : part.links) sorted[next[turn_of(link.to)]++] = link;
  part.links = std::move(sorted);
}

}  // namespace scalescope::reports
