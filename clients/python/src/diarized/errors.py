"""What the client raises."""


class Error(Exception):
    """The stream cannot be sent, followed or asked about."""


class Refused(Error):
    """The daemon said no. `code` is one of the protocol's, such as `not_found`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class Unreachable(Error):
    """The daemon did not answer, or could not serve for the time being."""
