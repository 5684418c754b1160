scalescope_library(trace
  SOURCES active_streams.cpp builder.cpp finish/group_sizes.cpp finish/launches.cpp finish/order.cpp finish/syncs.cpp input_file.cpp
          scope/chunk.cpp scope/reader.cpp scope/write_trace.cpp scope/writer.cpp
          hardware.cpp hardware_costs.cpp trace.cpp
          clocks/align.cpp clocks/meetings.cpp clocks/offset.cpp
          graph.cpp graph_collectives.cpp scheduler.cpp
  PUBLIC scalescope_support
  PRIVATE external::zstd)
