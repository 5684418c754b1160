_capturing: list[object] = []


def is_current_stream_capturing() -> bool:
    return bool(_capturing)


class CUDAGraph:
    def capture_begin(self) -> None:
        _capturing.append(self)

    def capture_end(self) -> None:
        _capturing.remove(self)

    def replay(self) -> None:
        pass
