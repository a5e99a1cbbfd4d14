from typing import NamedTuple
from urllib.parse import quote


class Request(NamedTuple):
    method: str
    path: str
    body: bytes
    content_type: str
    query: str = ""
    ids: dict = {}  # Quoted path parameters. The others are filled in from the database.

    @property
    def operation(self):
        return f"{self.method} {self.path}"

    def url(self, real):
        ids = {name: quote(str(value)) for name, value in real.items()} | self.ids
        return f"{self.path.format(**ids)}?{self.query}"
