class SummaryWriter:
    def add_scalar(self, tag: str, value: float) -> None:
        if not tag:
            raise ValueError(f"{value} has no tag")
