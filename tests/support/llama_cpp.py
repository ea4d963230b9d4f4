"""A real llama.cpp server with a small chat model. Run this module to install both."""

import re
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support import conda
from support.cache import cached, run_installer
from support.waiting import wait_until

VERSION = "9222"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_CONVERTER = Path(__file__).with_name("model_to_gguf.py")
_CONVERTER_NEEDS = ("gguf==0.19.0", "huggingface-hub", "ml-dtypes", "safetensors")


def install_server():
    # On Linux the default build would bring CUDA with it.
    build = "cpu*" if sys.platform == "linux" else ""
    return conda.install("llama.cpp", VERSION, build) / "llama-server"


def install_model():
    def build(folder):
        run = (sys.executable, "-m", "uv", "run", "--no-project", "--isolated")
        packages = (f"--with={package}" for package in _CONVERTER_NEEDS)
        run_installer(*run, *packages, _CONVERTER, MODEL, folder / "model.gguf")

    return cached(f"models/{MODEL}", build) / "model.gguf"


@contextmanager
def llama_server(context_tokens):
    """Yield the base URL of a server on loopback."""
    command = [install_server(), "--model", install_model(), "--offline", "--no-warmup"]
    command += ["--host", "127.0.0.1", "--port", "0", "--ctx-size", str(context_tokens)]
    # Its threads spin while they wait for each other, which is very slow on a busy machine.
    command += ["--parallel", "1", "--threads", "1"]
    with tempfile.TemporaryDirectory() as home, open(Path(home, "log"), "wb") as log:

        def address():
            printed = Path(log.name).read_text(errors="replace")
            assert server.poll() is None, printed
            return re.search(r"listening on (http://\S+)", printed)

        with subprocess.Popen(command, env={"HOME": home}, stdout=log, stderr=log) as server:
            try:
                wait_until(address, 60)
                yield f"{address()[1]}/v1"
            finally:
                server.kill()


if __name__ == "__main__":
    print(install_server(), install_model(), sep="\n")
