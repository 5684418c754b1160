class profile:
    def __init__(self, use_device: str) -> None:
        self.use_device = use_device

    def _prepare_trace(self) -> str:
        return "prepared"
