"""Starts the service on a store of its own, sets the crowd going, and clears up."""

import secrets
import signal
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory

import httpx

from ennui.api import server
from ennui.client import Client
from ennui.contract.slots import SlotSettings, Variant
from ennui.demo import pages
from ennui.demo.crowd import WORLD, Crowd
from ennui.errors import EnnuiError, InvalidError, UnavailableError
from ennui.policies.random import RandomSettings
from ennui.settings import Settings
from ennui.simulation.contenders import SIMULATOR_ONLY, contender

_TIMEOUT_SECONDS = 60  # the crowd shares a process with the service, and nobody is waiting for its pages
_CONTROL = Variant(name="random", weight=20, policy=RandomSettings())


def run(policy: str, host: str, port: int) -> None:
    slot, key, stop = experiment_of(policy), secrets.token_urlsafe(16), threading.Event()

    def start_crowd(bound_port: int) -> None:
        reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        url = str(httpx.URL(scheme="http", host=reachable, port=bound_port))
        threading.Thread(target=_host_crowd, args=[url, key, slot, stop], daemon=True).start()

    print("Starting the demo. The first run takes longer, as it compiles the policies.", file=sys.stderr)
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))  # a closed terminal clears up too
    with TemporaryDirectory(prefix="ennui-demo-") as folder, suppress(KeyboardInterrupt):
        settings = Settings(
            redis_url=None,
            data_dir=folder,
            admin_key=key,
            log_level="warning",
            redis_patience_seconds=_TIMEOUT_SECONDS,
        )
        try:
            server.serve(settings, host, port, 1, routers=[pages.router], on_bound=start_crowd)
        except SystemExit as stopped:  # how uvicorn gives up, once it has logged why
            if stopped.code:
                raise UnavailableError(f"the demo could not start on {host}:{port}; try another --port") from None
        finally:
            stop.set()


def experiment_of(policy: str) -> SlotSettings:
    chosen = contender(policy, WORLD).settings
    if isinstance(chosen, SIMULATOR_ONLY):
        raise InvalidError(f"policy {chosen.name} runs only in `ennui simulate`")
    name = "also random" if chosen.name == _CONTROL.name else chosen.name
    challenger = Variant.model_validate({"name": name, "weight": 80, "policy": chosen.model_dump()})
    return SlotSettings(variants=[_CONTROL, challenger])


def _host_crowd(url: str, key: str, slot: SlotSettings, stop: threading.Event) -> None:
    with Client(url, key, timeout=_TIMEOUT_SECONDS, retry_seconds=_TIMEOUT_SECONDS) as client:
        try:
            client.put_slot("default", slot)
            print(
                f"\n  Dashboard     {url}/#key={key}\n  Example page  {url}/demo\n\n"
                "A simulated audience is reading, clicking and getting bored. Ctrl-C stops it and keeps nothing.",
                flush=True,
            )
            Crowd(client).browse(stop)
        except EnnuiError as error:
            if not stop.wait(5):  # on Ctrl-C, the service stops answering a moment before `stop` is set
                print(f"ennui: the simulated audience has left: {error}", file=sys.stderr)
