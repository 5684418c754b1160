class Cuspy:
    def _subscribe_locked(self) -> str:
        return "subscribed"
