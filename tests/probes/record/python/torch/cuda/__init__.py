from .graphs import CUDAGraph as CUDAGraph
from .graphs import is_current_stream_capturing as is_current_stream_capturing
