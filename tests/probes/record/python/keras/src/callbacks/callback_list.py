class CallbackList:
    def on_train_batch_end(self, batch: int) -> None:
        self.last_batch = batch
