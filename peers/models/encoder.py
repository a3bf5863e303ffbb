"""Talk to examples/internal/cmd/encode, which runs an Embedder or a Reranker."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

PACKAGE = "./internal/cmd/encode"


class Refused(Exception):
    """The program ended, with this message."""


class Encoder(subprocess.Popen[str]):
    """One model in a process of its own. Keyword arguments are its environment."""

    def __init__(self, *command: object, **variables: str) -> None:
        pipe = subprocess.PIPE
        super().__init__(
            [str(word) for word in command],
            env=os.environ | variables,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            encoding="utf-8",
        )

    def ask(self, work: str, texts: list[str], **more: object) -> Any:
        assert self.stdin and self.stdout and self.stderr
        request = json.dumps({"Work": work, "Texts": texts, **more})
        print(request, file=self.stdin, flush=True)
        if not (line := self.stdout.readline()):
            raise Refused(self.stderr.read().strip())
        return json.loads(line)

    def peak_memory(self) -> int:
        """Return the most bytes that the process has had resident. It needs Linux."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
